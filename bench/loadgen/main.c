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
#define AGENT_NOTICE_NS (250 * NS_PER_MS)
#define CALIBRATION_NS NS_PER_S
#define CALIBRATION_RUNS 4
#define OCCASIONAL_ROUNDS 3

static const struct usage_text usage = {
	"blkcast-loadgen",
	"PRIMARY SECONDARY --policy NAME... [OPTION...]",
	"Sends paced reads to two replicas under each policy in turn, and prints a line of JSON\n"
	"for each run. `bench/run reroute` drives it. The replicas are only read.\n\n"
	"Policies: primary, in-turn, least-outstanding, peak-ewma, hedge, least-outstanding+hedge,\n"
	"ideal, blkcast-rule, blkcast, blkcast+hedge. NAME@TIME sets the delay of a fixed hedge,\n"
	"the decay time of peak-ewma (default 10s), or how late an I/O may be before ideal counts\n"
	"it (default 0).",
	REPLICAS,
	REPLICAS,
	"two files or block devices",
};

struct contestant {
	struct router router;
	bool occasional;
	struct outcome total; /* of all its runs, apart from the verdicts' ages */
};

struct plan {
	struct load load;
	struct contestant *contestants;
	size_t count;
	const char *run_dir, *rule_run_dir;
	uint64_t rounds, seed;
	int64_t run_ns, lead_in_ns, hedge_delay_ns, stalled_ns;
	bool totals;
	enum agent last_agent;
};

static int open_target(struct target *target, const char *path, int mode, int least_bytes,
		       struct error *err)
{
	target->fd = open(path, mode | O_DIRECT | O_CLOEXEC);
	off_t bytes = target->fd < 0 ? -1 : lseek(target->fd, 0, SEEK_END);
	if (bytes < 0)
		return fail(err, "%s: cannot open it for direct I/O: %m", path);
	target->bytes = (uint64_t)bytes;
	return bytes < least_bytes ? fail(err, "%s: is under %d bytes", path, least_bytes) : 0;
}

static double percentile_us(const struct outcome *run, double percent)
{
	return percentile_ns(run->latencies_ns, run->reads, percent) / NS_PER_US;
}

/* Round 0 stands for all the rounds together. */
static void print_run(const struct router *router, const struct outcome *run, uint64_t round,
		      int64_t stalled_ns)
{
	json_object *line = json_object_new_object();
	double sum_ns = 0, stalled = 0, reads = (double)run->reads;
	double parameter_us = (double)router->parameter_ns / NS_PER_US;

	for (size_t i = 0; i < run->reads; i++) {
		sum_ns += (double)run->latencies_ns[i];
		stalled += run->latencies_ns[i] > stalled_ns;
	}
	json_put_text(line, "policy", router->policy->name);
	json_put_figure(line, "parameter_us", parameter_us);
	json_put_count(line, "round", round);
	json_put_count(line, "reads", run->reads);
	json_put_figure(line, "mean_us", sum_ns / reads / NS_PER_US);
	json_put_figure(line, "p50_us", percentile_us(run, 50));
	json_put_figure(line, "p95_us", percentile_us(run, 95));
	json_put_figure(line, "p99_us", percentile_us(run, 99));
	json_put_figure(line, "p999_us", percentile_us(run, 99.9));
	json_put_figure(line, "stalled", stalled / reads);
	json_put_figure(line, "extra_reads", (double)run->extra_reads / reads);
	json_put_figure(line, "off_primary", (double)run->off_primary / reads);
	json_put_figure(line, "moved", (double)run->moved / reads);
	json_put_figure(line, "verdict_age_us",
			percentile_ns(run->verdict_ages_ns, run->ages, 50) / NS_PER_US);
	json_put_figure(line, "hedge_delay_us",
			router->policy->hedging == HEDGE_FIXED ? parameter_us : NAN);
	puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_PLAIN));
	fflush(stdout);
	json_object_put(line);
}

static int add_to_total(struct outcome *total, const struct outcome *run, struct error *err)
{
	int64_t *all_ns =
		reallocarray(total->latencies_ns, total->reads + run->reads + 1, sizeof(*all_ns));

	if (!all_ns)
		return fail_no_memory(err);
	memcpy(all_ns + total->reads, run->latencies_ns, run->reads * sizeof(*all_ns));
	total->latencies_ns = all_ns;
	total->reads += run->reads;
	total->extra_reads += run->extra_reads;
	total->off_primary += run->off_primary;
	total->moved += run->moved;
	return 0;
}

/* The lowest p90 of a few runs: one noisy run would leave the hedge waiting far too long. */
static int calibrate_hedge(struct plan *plan, struct engine *engine, struct error *err)
{
	struct router unsteered;
	double delay_us = INFINITY;
	struct outcome run;

	router_init(&unsteered, plan->load.prefer_in_turn ? "in-turn" : "primary");
	for (uint64_t i = 0; i < CALIBRATION_RUNS; i++) {
		if (engine_run(engine, &unsteered, (struct run){i, 0, CALIBRATION_NS}, &run, err) <
		    0)
			return -1;
		delay_us = fmin(delay_us, percentile_us(&run, 90));
	}
	plan->hedge_delay_ns = (int64_t)(delay_us * NS_PER_US);
	return 0;
}

static int prepare(struct plan *plan, struct engine *engine, struct error *err)
{
	bool ideal = false;

	for (size_t i = 0; i < plan->count; i++) {
		struct router *router = &plan->contestants[i].router;

		for (size_t j = 0; j < REPLICAS; j++)
			blkcast_find_fd(plan->load.read[j].fd, &router->disks[j]);
		ideal |= strcmp(router->policy->name, "ideal") == 0;
		if (router->policy->hedging != HEDGE_FIXED || router->parameter_ns)
			continue;
		if (!plan->hedge_delay_ns && calibrate_hedge(plan, engine, err) < 0)
			return -1;
		router->parameter_ns = plan->hedge_delay_ns;
	}
	return ideal ? engine_time_disks(engine, err) : 0;
}

/* The board is open only while a policy uses it, so the others run beside a resting agent. */
static int run_policy(struct plan *plan, struct engine *engine, struct contestant *contestant,
		      uint64_t round, struct error *err)
{
	struct router *router = &contestant->router;
	enum agent agent = router->policy->agent;
	struct run run = {(plan->seed << 32) + round, plan->lead_in_ns, plan->run_ns};
	struct blkcast *client = NULL;
	struct outcome outcome;
	int result = agent == AGENT_NONE
			     ? 0
			     : blkcast_open(agent == AGENT_RULE_ONLY ? plan->rule_run_dir
								     : plan->run_dir,
					    &client);

	if (result)
		return fail(err, "cannot open the agent's board: %s", strerror(-result));
	router->client = client;
	if (agent != plan->last_agent)
		result = engine_run(engine, router, (struct run){~run.seed, AGENT_NOTICE_NS},
				    &outcome, err);
	plan->last_agent = agent;
	if (result == 0)
		result = engine_run(engine, router, run, &outcome, err);
	blkcast_close(client);
	if (result < 0)
		return -1;
	if (agent != AGENT_NONE && outcome.ages == 0)
		log_line("%s: no agent said anything about the replicas", router->policy->name);
	print_run(router, &outcome, round, plan->stalled_ns);
	return plan->totals ? add_to_total(&contestant->total, &outcome, err) : 0;
}

/* Every other round goes backwards, so that drift favours no policy. */
static int run_rounds(struct plan *plan, struct engine *engine, struct error *err)
{
	for (uint64_t round = 1; round <= plan->rounds; round++)
		for (size_t i = 0; i < plan->count; i++) {
			struct contestant *next =
				&plan->contestants[round % 2 ? i : plan->count - 1 - i];

			if ((!next->occasional || round % OCCASIONAL_ROUNDS == 1) &&
			    run_policy(plan, engine, next, round, err) < 0)
				return -1;
		}
	for (size_t i = 0; plan->totals && i < plan->count; i++)
		print_run(&plan->contestants[i].router, &plan->contestants[i].total, 0,
			  plan->stalled_ns);
	return 0;
}

static int run_plan(struct plan *plan, char *const *replicas, char *const *overwritten,
		    struct error *err)
{
	struct load *load = &plan->load;
	int least_bytes = ENGINE_WRITE_BYTES;

	for (size_t i = 0; i < load->size_count; i++)
		if ((int)load->sizes[i] > least_bytes)
			least_bytes = (int)load->sizes[i];
	for (size_t i = 0; i < REPLICAS; i++) {
		load->write[i].fd = -1;
		if (open_target(&load->read[i], replicas[i], O_RDONLY, least_bytes, err) < 0 ||
		    (overwritten[i] && open_target(&load->write[i], overwritten[i], O_WRONLY,
						   ENGINE_WRITE_BYTES, err) < 0))
			return -1;
	}
	struct engine *engine = engine_new(load, plan->run_ns + CALIBRATION_NS, err);
	int result = engine && prepare(plan, engine, err) == 0 ? run_rounds(plan, engine, err) : -1;
	engine_free(engine);
	return result;
}

static int parse_sizes(struct load *load, const struct text_list *sizes)
{
	if (sizes->count > ENGINE_MAX_SIZES)
		return options_complain(&usage, "expected --size at most %d times",
					ENGINE_MAX_SIZES);
	for (int i = 0; i < sizes->count; i++) {
		uint64_t *bytes = &load->sizes[i];

		if (!parse_size(sizes->items[i], bytes) || !*bytes || *bytes % ENGINE_BLOCK_BYTES ||
		    *bytes > ENGINE_MAX_READ_BYTES)
			return options_complain(
				&usage, "--size is \"%s\", expected a multiple of 4k up to 1MiB",
				sizes->items[i]);
		load->size_count = (uint64_t)i + 1;
	}
	return OPTIONS_PARSED;
}

static int add_contestants(struct plan *plan, const struct text_list *names, bool occasional)
{
	for (int i = 0; i < names->count; i++) {
		struct contestant *contestant = &plan->contestants[plan->count++];

		contestant->occasional = occasional;
		if (!router_init(&contestant->router, names->items[i]))
			return options_complain(&usage, "there is no policy \"%s\"",
						names->items[i]);
	}
	return OPTIONS_PARSED;
}

/* The options that need more work before they are part of the plan. */
struct given {
	struct text_list replicas, policies, occasional, overwritten, sizes;
};

static int parse(int argc, char **argv, struct plan *plan, struct given *given)
{
	const struct option_row table[] = {
		{"policy", "NAME", "one to run; may be repeated", OPTION_LIST, &given->policies},
		{"occasional", "NAME", "the same, but only in every third round", OPTION_LIST,
		 &given->occasional},
		{"overwrite", "PATH",
		 "where a background writer DESTROYS data, in 64 KiB writes;\ngive one for each replica",
		 OPTION_LIST, &given->overwritten},
		{"reads", "N", "a second (default 5000)", OPTION_COUNT, &plan->load.reads_a_second,
		 1, 1000000},
		{"readers", "N", "that share them, each knowing only its own (default 1)",
		 OPTION_COUNT, &plan->load.readers, 1, MAX_READERS},
		{"size", "SIZE", "of a read (default 4k); if repeated, each is drawn as often",
		 OPTION_LIST, &given->sizes},
		{"prefer-in-turn", NULL, "prefer each replica in turn, and not always the primary",
		 OPTION_FLAG, &plan->load.prefer_in_turn},
		{"tenant-reads", "N", "a second on each disk, unsteered and unmeasured (default 0)",
		 OPTION_COUNT, &plan->load.tenant_reads_a_second, 0, 1000000},
		{"writes", "N", "a second, for each writer (default 250)", OPTION_COUNT,
		 &plan->load.writes_a_second, 0, 100000},
		{"time", "TIME", "the length of one run (default 2s)", OPTION_DURATION,
		 &plan->run_ns, NS_PER_MS, 600 * NS_PER_S},
		{"lead-in", "TIME", "unmeasured load before it (default 50ms)", OPTION_DURATION,
		 &plan->lead_in_ns, 0, 600 * NS_PER_S},
		{"totals", NULL, "end with each policy's reads of all rounds together, as round 0",
		 OPTION_FLAG, &plan->totals},
		{"primary-channels", "N",
		 "for ideal: the I/Os that it serves at once (default 0, no limit)", OPTION_COUNT,
		 &plan->load.channels[0]},
		{"secondary-channels", "N", "likewise", OPTION_COUNT, &plan->load.channels[1]},
		{"rounds", "N", "runs of each policy (default 1)", OPTION_COUNT, &plan->rounds, 1,
		 100000},
		{"hedge-delay", "TIME",
		 "for fixed hedges (default: the measured p90 with no steering)", OPTION_DURATION,
		 &plan->hedge_delay_ns},
		{"stalled", "TIME", "report the share of reads that took longer (default 1ms)",
		 OPTION_DURATION, &plan->stalled_ns},
		{"run-dir", "DIR", "the agent's", OPTION_TEXT, &plan->run_dir},
		{"rule-run-dir", "DIR", "that of an agent run with --rule-only", OPTION_TEXT,
		 &plan->rule_run_dir},
		{"seed", "N", "for arrival times and offsets (default 1)", OPTION_COUNT,
		 &plan->seed},
		{0},
	};

	return options_parse(&usage, table, argc, argv, &given->replicas);
}

int main(int argc, char **argv)
{
	struct plan plan = {.load = {.reads_a_second = 5000,
				     .readers = 1,
				     .writes_a_second = 250,
				     .sizes = {ENGINE_BLOCK_BYTES},
				     .size_count = 1},
			    .rounds = 1,
			    .seed = 1,
			    .stalled_ns = NS_PER_MS,
			    .lead_in_ns = 50 * NS_PER_MS,
			    .run_ns = 2 * NS_PER_S};
	struct given given = {0};
	struct error err;
	int status = parse(argc, argv, &plan, &given);

	if (status != OPTIONS_PARSED)
		return status;
	if (!given.policies.count || given.overwritten.count > REPLICAS)
		return options_complain(&usage,
					"expected a --policy, and --overwrite at most twice");
	plan.contestants = calloc((size_t)given.policies.count + (size_t)given.occasional.count,
				  sizeof(*plan.contestants));
	if (!plan.contestants) {
		log_line("out of memory");
		return EXIT_FAILURE;
	}
	status = parse_sizes(&plan.load, &given.sizes);
	if (status == OPTIONS_PARSED)
		status = add_contestants(&plan, &given.policies, false);
	if (status == OPTIONS_PARSED)
		status = add_contestants(&plan, &given.occasional, true);
	if (status == OPTIONS_PARSED)
		status = run_plan(&plan, given.replicas.items, given.overwritten.items, &err) < 0
				 ? EXIT_FAILURE
				 : EXIT_SUCCESS;
	if (status == EXIT_FAILURE)
		log_line("%s", err.text);
	for (size_t i = 0; i < plan.count; i++)
		free(plan.contestants[i].total.latencies_ns);
	free(plan.contestants);
	return status;
}
