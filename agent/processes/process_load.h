/* Who has been using a disk in the last few seconds, and who has been kept waiting. */
#ifndef AGENT_PROCESSES_PROCESS_LOAD_H
#define AGENT_PROCESSES_PROCESS_LOAD_H

#include "base/json.h"
#include "model/account/slice.h"
#include "model/trace/owner.h"

#define PROCESS_LOAD_MAX 256

/* Each second, as running means. */
struct op_rates {
	float ios, bytes; /* issued */
	float ended, slow, time_ns, wait_ns;
};

/* Zero it to start. */
struct process_load {
	struct op_rates all[IO_DISCARD + 1];
	size_t count;
	/* Those who find no room are summed by owner with a `pid` of 0, and failing that as owner
	 * 0. */
	struct process {
		uint32_t owner, pid;
		struct op_rates ops[IO_DISCARD + 1];
	} processes[PROCESS_LOAD_MAX];
};

void process_load_add(struct process_load *load, const struct slice *slice);

/* The disk's `recent` and `users` in its status. */
json_object *process_load_recent_json(const struct process_load *load);
json_object *process_load_users_json(const struct process_load *load, struct owner_source owners);

#endif
