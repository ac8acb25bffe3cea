/* The ways of reading from two replicas that are compared. Time is an argument. */
#ifndef BENCH_LOADGEN_POLICY_H
#define BENCH_LOADGEN_POLICY_H

#include <stdbool.h>

#include "client/blkcast.h"

#define REPLICAS 2
#define MAX_READERS 256

/* All that is in flight on a disk, from every reader and tenant, and what the disk is like. */
struct host_disk {
	size_t ios, bytes;
	int64_t oldest_issue_ns;
	size_t oldest_bytes;
	double usual_ns, usual_ns_a_byte; /* an I/O that does not queue takes their sum */
	uint64_t channels;		  /* 0 for no limit */
};

/* A read that is about to be sent. */
struct request {
	size_t reader, bytes;
	size_t turn;	  /* the replica that is next, if the reads go to each in turn */
	size_t preferred; /* where it would go with no steering */
	int64_t now_ns;
	const struct host_disk *host; /* for each replica; only the ideal rule may look */
};

struct router;

struct policy {
	const char *name;
	size_t (*choose)(struct router *router, const struct request *request);
	enum { HEDGE_NEVER, HEDGE_FIXED, HEDGE_BY_AGENT } hedging;
	enum agent { AGENT_NONE, AGENT_LEARNING, AGENT_RULE_ONLY } agent;
	int64_t default_parameter_ns;
};

/* What one reader knows of a replica from its own reads. */
struct own_reads {
	size_t outstanding;
	double peak_ewma_ns;
	int64_t updated_ns; /* on a clock that stops between the router's runs */
};

struct router {
	const struct policy *policy;
	int64_t parameter_ns; /* a fixed hedge's delay, peak-EWMA's decay, or the ideal's patience
			       */
	const struct blkcast *client;
	struct blkcast_disk disks[REPLICAS];
	struct own_reads readers[MAX_READERS][REPLICAS];
	int64_t stopped_ns, last_used_ns;
};

/* From NAME or NAME@TIME. False if there is no such policy, or the time is not one. */
bool router_init(struct router *router, const char *text);

/* Call it before each run, so that readers forget nothing while other policies have their turn. */
void router_resume(struct router *router, int64_t now_ns);

void router_sent(struct router *router, size_t reader, size_t replica);
void router_completed(struct router *router, size_t reader, size_t replica, int64_t issue_ns,
		      int64_t now_ns);

/* -1 for no hedge. */
int64_t router_hedge_delay_ns(const struct router *router, size_t first);

/* Returns `first` to send none after all. */
size_t router_hedge(const struct router *router, size_t first);

#endif
