/* What readers get from the agent: the board, and the probes' counters while any is attached. */
#ifndef AGENT_TRACE_READERS_H
#define AGENT_TRACE_READERS_H

#include "agent/core/helper_client.h"
#include "agent/trace/board_file.h"

/* Zero it to start. */
struct readers {
	struct board_file board;
	const struct helper *helper;
	const struct disk_counters *counters; /* NULL if they are not shared */
	int counters_fd;
	atomic_bool attached;
	_Atomic uint64_t counting_id; /* the board's counters_id while they are kept, or else 0 */
};

/* As board_file_open. readers_close is safe after a failure. */
int readers_open(struct readers *readers, const struct helper *helper, int run_dir, gid_t group,
		 struct error *err);
void readers_close(struct readers *readers);

/*
 * Call it a few times a second. It starts the counters for the first reader and stops them after
 * the last, and returns whether it did either.
 */
bool readers_check(struct readers *readers);

#endif
