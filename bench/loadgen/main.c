#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/units.h"
#include "bench/loadgen/engine.h"
#include "tools/options.h"

/* The agent notices a new reader, or the lack of one, within a quarter of a second. */
#define WARM_UP_NS (300 * NS_PER_MS)
#define CALIBRATION_NS NS_PER_S
#define CALIBRATION_RUNS 4

static const struct usage_text usage = {
	"blkcast-loadgen",
	"PRIMARY SECONDARY --policy NAME... [OPTION...]",
	"Sends paced 4 KiB reads to two replicas under each policy in turn, and prints a line of\n"
	"JSON for each run. `bench/run reroute` drives it. The replicas are only read.\n"
	"Policies: primary, in-turn, least-outstanding, hedge, blkcast-rule, blkcast, blkcast+hedge.",
	REPLICAS,
	REPLICAS,
	"two files or block devices",
};

struct plan {
	struct load load;
	struct text_list policies;
	const char *run_dir, *rule_run_dir;
	uint64_t rounds;
	int64_t run_ns, hedge_delay_ns, stalled_ns;
	struct blkcast_disk disks[REPLICAS];
};

static int open_target(struct target *target, const char *path, int mode, struct error *err)
{
	target->fd = open(path, mode | O_DIRECT | O_CLOEXEC);
	off_t bytes = target->fd < 0 ? -1 : lseek(target->fd, 0, SEEK_END);
	if (bytes < 0)
		return fail(err, "%s: cannot open it for direct I/O: %m", path);
	target->bytes = (uint64_t)bytes;
	return bytes < ENGINE_WRITE_BYTES
		       ? fail(err, "%s: is under %d bytes", path, ENGINE_WRITE_BYTES)
		       : 0;
}

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static double percentile_us(int64_t *ns, size_t count, size_t percent)
{
	qsort(ns, count, sizeof(*ns), by_value);
	size_t rank = count * percent / 100;
	return count ? (double)ns[rank] / NS_PER_US : NAN;
}

static void print_run(const struct router *router, const struct outcome *run, int64_t stalled_ns)
{
	json_object *line = json_object_new_object();
	double sum_ns = 0, stalled = 0, reads = (double)run->reads;

	for (size_t i = 0; i < run->reads; i++) {
		sum_ns += (double)run->latencies_ns[i];
		stalled += run->latencies_ns[i] > stalled_ns;
	}
	json_put_text(line, "policy", router->policy->name);
	json_put_count(line, "reads", run->reads);
	json_put_figure(line, "mean_us", sum_ns / reads / NS_PER_US);
	json_put_figure(line, "p50_us", percentile_us(run->latencies_ns, run->reads, 50));
	json_put_figure(line, "p95_us", percentile_us(run->latencies_ns, run->reads, 95));
	json_put_figure(line, "p99_us", percentile_us(run->latencies_ns, run->reads, 99));
	json_put_figure(line, "stalled", stalled / reads);
	json_put_figure(line, "extra_reads", (double)run->extra_reads / reads);
	json_put_figure(line, "off_primary", (double)run->off_primary / reads);
	json_put_figure(line, "verdict_age_us", percentile_us(run->verdict_ages_ns, run->ages, 50));
	json_put_figure(line, "hedge_delay_us",
			router->policy->hedging == HEDGE_FIXED
				? (double)router->fixed_delay_ns / NS_PER_US
				: NAN);
	puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_PLAIN));
	fflush(stdout);
	json_object_put(line);
}

/* The lowest p90 of a few runs: one noisy run would leave the hedge waiting far too long. */
static int calibrate_hedge(struct plan *plan, struct engine *engine, struct error *err)
{
	struct router primary = {policy_named("primary")};
	double delay_us = INFINITY;
	struct outcome run;

	for (int i = 0; i < CALIBRATION_RUNS; i++) {
		if (engine_run(engine, &primary, 0, CALIBRATION_NS, &run, err) < 0)
			return -1;
		delay_us = fmin(delay_us, percentile_us(run.latencies_ns, run.reads, 90));
	}
	plan->hedge_delay_ns = (int64_t)(delay_us * NS_PER_US);
	return 0;
}

/* The board is open only while a policy uses it, so the others run beside a resting agent. */
static int run_policy(struct plan *plan, struct engine *engine, const struct policy *policy,
		      struct error *err)
{
	struct router router = {.policy = policy, .disks = {plan->disks[0], plan->disks[1]}};
	struct blkcast *client = NULL;
	struct outcome run;

	if (policy->hedging == HEDGE_FIXED && !plan->hedge_delay_ns &&
	    calibrate_hedge(plan, engine, err) < 0)
		return -1;
	int failure =
		policy->choice == CHOOSE_BY_AGENT
			? blkcast_open(policy->rule_agent ? plan->rule_run_dir : plan->run_dir,
				       &client)
			: 0;
	if (failure)
		return fail(err, "cannot open the agent's board: %s", strerror(-failure));
	router.client = client;
	router.fixed_delay_ns = plan->hedge_delay_ns;
	int result = engine_run(engine, &router, WARM_UP_NS, plan->run_ns, &run, err);
	blkcast_close(client);
	if (result == 0 && policy->choice == CHOOSE_BY_AGENT && run.ages == 0)
		return fail(err, "%s: no agent had a verdict on the replicas", policy->name);
	if (result == 0)
		print_run(&router, &run, plan->stalled_ns);
	return result;
}

static int run_plan(struct plan *plan, char *const *replicas, char *const *overwritten,
		    struct error *err)
{
	for (size_t i = 0; i < REPLICAS; i++) {
		plan->load.write[i].fd = -1;
		if (open_target(&plan->load.read[i], replicas[i], O_RDONLY, err) < 0 ||
		    (overwritten[i] &&
		     open_target(&plan->load.write[i], overwritten[i], O_WRONLY, err) < 0))
			return -1;
		blkcast_find_fd(plan->load.read[i].fd, &plan->disks[i]);
	}
	struct engine *engine = engine_new(&plan->load, plan->run_ns + CALIBRATION_NS, err);
	size_t count = (size_t)plan->policies.count;
	int result = engine ? 0 : -1;
	/* Each round starts one further on, so no policy always has the same place. */
	for (size_t run = 0; result == 0 && run < plan->rounds * count; run++)
		result = run_policy(plan, engine,
				    policy_named(plan->policies.items[(run + run / count) % count]),
				    err);
	engine_free(engine);
	return result;
}

int main(int argc, char **argv)
{
	struct plan plan = {.load = {.reads_a_second = 5000, .writes_a_second = 250, .seed = 1},
			    .rounds = 1,
			    .stalled_ns = NS_PER_MS,
			    .run_ns = 2 * NS_PER_S};
	struct text_list replicas, overwritten = {0};
	const struct option_row table[] = {
		{"policy", "NAME", "one to run; may be repeated", OPTION_LIST, &plan.policies},
		{"overwrite", "PATH",
		 "where a background writer DESTROYS data, in 64 KiB writes;\ngive one for each replica",
		 OPTION_LIST, &overwritten},
		{"reads", "N", "a second (default 5000)", OPTION_COUNT, &plan.load.reads_a_second,
		 1, 1000000},
		{"writes", "N", "a second, for each writer (default 250)", OPTION_COUNT,
		 &plan.load.writes_a_second, 0, 100000},
		{"time", "TIME", "the length of one run (default 2s)", OPTION_DURATION,
		 &plan.run_ns, NS_PER_MS, 600 * NS_PER_S},
		{"rounds", "N", "runs of each policy (default 1)", OPTION_COUNT, &plan.rounds, 1,
		 100000},
		{"hedge-delay", "TIME",
		 "for the policy hedge (default: the primary's measured p90)", OPTION_DURATION,
		 &plan.hedge_delay_ns},
		{"stalled", "TIME", "report the share of reads that took longer (default 1ms)",
		 OPTION_DURATION, &plan.stalled_ns},
		{"run-dir", "DIR", "the agent's", OPTION_TEXT, &plan.run_dir},
		{"rule-run-dir", "DIR", "that of an agent run with --rule-only", OPTION_TEXT,
		 &plan.rule_run_dir},
		{"seed", "N", "for arrival times and offsets (default 1)", OPTION_COUNT,
		 &plan.load.seed},
		{0},
	};
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &replicas);

	if (status != OPTIONS_PARSED)
		return status;
	if (!plan.policies.count || overwritten.count > REPLICAS)
		return options_complain(&usage,
					"expected a --policy, and --overwrite at most twice");
	for (int i = 0; i < plan.policies.count; i++)
		if (!policy_named(plan.policies.items[i]))
			return options_complain(&usage, "there is no policy \"%s\"",
						plan.policies.items[i]);
	if (run_plan(&plan, replicas.items, overwritten.items, &err) == 0)
		return EXIT_SUCCESS;
	log_line("%s", err.text);
	return EXIT_FAILURE;
}
