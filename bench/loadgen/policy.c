#include "bench/loadgen/policy.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

/* Peak-EWMA's cost for a replica that has been sent reads and has answered none. */
#define UNANSWERED_COST 1e14
/* Of the work in flight. All else being equal, the emptier disk is less likely to have stalled. */
#define EMPTIER_WEIGHT 0.02

static size_t cheaper(const double costs[REPLICAS], size_t preferred)
{
	return costs[1 - preferred] < costs[preferred] ? 1 - preferred : preferred;
}

static size_t choose_primary(struct router *router, const struct request *request)
{
	return 0;
}

static size_t choose_preferred(struct router *router, const struct request *request)
{
	return request->preferred;
}

static size_t choose_in_turn(struct router *router, const struct request *request)
{
	return request->turn;
}

static size_t choose_least_outstanding(struct router *router, const struct request *request)
{
	const struct own_reads *own = router->readers[request->reader];

	return cheaper((double[]){(double)own[0].outstanding, (double)own[1].outstanding},
		       request->preferred);
}

/* The average jumps to any latency above it, and moves toward a lower one as time passes. */
static void update_peak_ewma(struct router *router, struct own_reads *own, int64_t latency_ns,
			     int64_t now_ns)
{
	int64_t clock_ns = now_ns - router->stopped_ns;
	double kept =
		exp((double)(own->updated_ns - clock_ns) / fmax((double)router->parameter_ns, 1));

	own->peak_ewma_ns = fmax((double)latency_ns,
				 kept * own->peak_ewma_ns + (1 - kept) * (double)latency_ns);
	own->updated_ns = clock_ns;
}

/* As in Finagle, each look decays the average toward zero, so an avoided replica is tried again. */
static size_t choose_peak_ewma(struct router *router, const struct request *request)
{
	double costs[REPLICAS];

	for (size_t i = 0; i < REPLICAS; i++) {
		struct own_reads *own = &router->readers[request->reader][i];

		update_peak_ewma(router, own, 0, request->now_ns);
		costs[i] = own->peak_ewma_ns == 0 && own->outstanding
				   ? UNANSWERED_COST + (double)own->outstanding
				   : own->peak_ewma_ns * (double)(own->outstanding + 1);
	}
	return cheaper(costs, request->preferred);
}

static double usual_ns(const struct host_disk *disk, size_t ios, size_t bytes)
{
	return disk->usual_ns * (double)ios + disk->usual_ns_a_byte * (double)bytes;
}

/* The read's own service, the wait for a channel, and how far the oldest I/O is overdue. */
static double ideal_cost_ns(const struct host_disk *disk, const struct request *request,
			    int64_t patience_ns)
{
	double work_ns = usual_ns(disk, disk->ios, disk->bytes);
	double cost_ns = usual_ns(disk, 1, request->bytes) + EMPTIER_WEIGHT * work_ns;

	if (disk->channels && disk->ios >= disk->channels)
		cost_ns += work_ns / (double)disk->ios * (double)(disk->ios + 1 - disk->channels) /
			   (double)disk->channels;
	if (disk->ios)
		cost_ns += fmax(0, (double)(request->now_ns - disk->oldest_issue_ns - patience_ns) -
					   usual_ns(disk, 1, disk->oldest_bytes));
	return cost_ns;
}

static size_t choose_ideal(struct router *router, const struct request *request)
{
	return cheaper((double[]){ideal_cost_ns(&request->host[0], request, router->parameter_ns),
				  ideal_cost_ns(&request->host[1], request, router->parameter_ns)},
		       request->preferred);
}

static size_t choose_by_agent(struct router *router, const struct request *request)
{
	return blkcast_pick(router->client, router->disks, REPLICAS, request->preferred);
}

static size_t choose_by_agent_and_size(struct router *router, const struct request *request)
{
	return blkcast_pick_sized(router->client, router->disks, REPLICAS, request->preferred,
				  request->bytes);
}

static const struct policy policies[] = {
	{"primary", choose_primary},
	{"in-turn", choose_in_turn},
	{"least-outstanding", choose_least_outstanding},
	{"peak-ewma", choose_peak_ewma, .default_parameter_ns = 10 * NS_PER_S},
	{"hedge", choose_preferred, HEDGE_FIXED},
	{"least-outstanding+hedge", choose_least_outstanding, HEDGE_FIXED},
	{"ideal", choose_ideal},
	{"blkcast-rule", choose_by_agent, HEDGE_NEVER, AGENT_RULE_ONLY},
	{"blkcast", choose_by_agent, HEDGE_NEVER, AGENT_LEARNING},
	{"blkcast-sized", choose_by_agent_and_size, HEDGE_NEVER, AGENT_LEARNING},
	{"blkcast+hedge", choose_by_agent, HEDGE_BY_AGENT, AGENT_LEARNING},
};

bool router_init(struct router *router, const char *text)
{
	size_t length = strcspn(text, "@");

	for (const struct policy *policy = policies; policy < policies + COUNT_OF(policies);
	     policy++)
		if (strlen(policy->name) == length && strncmp(policy->name, text, length) == 0) {
			*router = (struct router){policy, policy->default_parameter_ns};
			return !text[length] ||
			       parse_duration(text + length + 1, &router->parameter_ns);
		}
	return false;
}

void router_resume(struct router *router, int64_t now_ns)
{
	router->stopped_ns += now_ns - router->last_used_ns;
	router->last_used_ns = now_ns;
}

void router_sent(struct router *router, size_t reader, size_t replica)
{
	router->readers[reader][replica].outstanding++;
}

void router_completed(struct router *router, size_t reader, size_t replica, int64_t issue_ns,
		      int64_t now_ns)
{
	struct own_reads *own = &router->readers[reader][replica];

	own->outstanding--;
	update_peak_ewma(router, own, now_ns - issue_ns, now_ns);
	router->last_used_ns = now_ns;
}

int64_t router_hedge_delay_ns(const struct router *router, size_t first)
{
	if (router->policy->hedging == HEDGE_BY_AGENT)
		return blkcast_hedge_delay_ns(router->client, router->disks[first]);
	return router->policy->hedging == HEDGE_FIXED ? router->parameter_ns : -1;
}

size_t router_hedge(const struct router *router, size_t first)
{
	if (router->policy->hedging == HEDGE_BY_AGENT)
		return blkcast_pick_hedge(router->client, router->disks, REPLICAS, first);
	return (first + 1) % REPLICAS;
}
