/*
 * One disk's I/O by cgroup, as counters for the metrics. Anyone may be able to read those, so they
 * name no process, and nothing within a user's slice. Only so many cgroups have a place, so that
 * the series are bounded; the rest are counted as "other".
 */
#ifndef AGENT_PROCESSES_CGROUP_TOTALS_H
#define AGENT_PROCESSES_CGROUP_TOTALS_H

#include "base/json.h"
#include "model/account/slice.h"
#include "model/trace/owner.h"

#define CGROUP_PLACES 32
#define CGROUP_ROUND_NS (60 * NS_PER_S)	 /* in each, at most one place changes hands */
#define CGROUP_IDLE_NS (3600 * NS_PER_S) /* after which a place is given up */

struct cgroup_total {
	struct owner_unit label; /* empty while the place is free */
	uint64_t ios[IO_DISCARD + 1], bytes[IO_DISCARD + 1];
	double time_ns, lost_ns;
	int64_t used_ns;
	double load; /* in this round */
};

/* Zero it to start. */
struct cgroup_totals {
	struct cgroup_total places[CGROUP_PLACES], other;
	int64_t round_ends_ns;
	/* The one that has most of this round's "other" load, if any has, and by how much. */
	struct owner_unit challenger;
	double lead;
};

void cgroup_totals_add(struct cgroup_totals *totals, const struct slice *slice,
		       struct owner_source owners);

/* An array of `cgroup`, `ios` and `bytes` by op, `time_ns` and `lost_ns`. */
json_object *cgroup_totals_json(const struct cgroup_totals *totals);

#endif
