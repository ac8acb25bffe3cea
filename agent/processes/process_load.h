/* Who has been using a disk in the last few seconds, and who has been kept waiting. For one thread.
 */
#ifndef AGENT_PROCESSES_PROCESS_LOAD_H
#define AGENT_PROCESSES_PROCESS_LOAD_H

#include "base/json.h"
#include "model/latency/threshold.h"

#define PROCESS_LOAD_MAX 256
#define PROCESS_LOAD_KNOWN_THREADS 2048

/* Zero it to start. */
struct process_load {
	size_t count;
	struct process {
		uint32_t pid; /* 0 for the kernel, the unknown, and those who find no room */
		float ios, bytes, slow_ios; /* a second, as running means */
	} processes[PROCESS_LOAD_MAX];
	uint64_t completed;

	uint32_t second, lookups_left;
	struct known_thread {
		uint32_t tid, pid, second;
	} threads[PROCESS_LOAD_KNOWN_THREADS];
};

/*
 * Once a second, with that second's I/Os or a part of them, and the disk's count of all so far.
 * `threshold` is NULL until there is one.
 */
void process_load_add(struct process_load *load, const struct io *ios, size_t count,
		      uint64_t completed, const struct threshold *threshold);

/* An array, by process, of `pid`, `name`, and `ios`, `bytes` and `slow_ios` a second. */
json_object *process_load_json(const struct process_load *load);

#endif
