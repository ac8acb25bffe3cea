/* The kept traces in the stalls' folder. Every call may wait on its disk. */
#ifndef AGENT_STALL_TRACE_FILES_H
#define AGENT_STALL_TRACE_FILES_H

#include "agent/core/state_dir.h"
#include "agent/stall/excerpt.h"
#include "agent/stall/logbook.h"

#define TRACE_FILES_MOST 64

struct trace_files {
	struct logbook *logbook;
	const struct state_dir *dir;
	uint64_t space_bytes; /* for the whole folder */
};

/* Deletes the traces of least worth until the folder fits, and tells the logbook of the rest. */
void trace_files_prune(const struct trace_files *files);

/* It writes nothing, and succeeds, if the traces that would have to go are worth more. */
int trace_files_add(const struct trace_files *files, const struct excerpt *excerpt,
		    struct error *err);

#endif
