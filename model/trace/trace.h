/* Trace files: CSV with a row for each I/O, in issue order. docs/formats.md has the columns. */
#ifndef MODEL_TRACE_TRACE_H
#define MODEL_TRACE_TRACE_H

#include "base/error.h"
#include "model/trace/encoder.h"

#define TRACE_MAX_IOS 100000000

int trace_load(struct trace *trace, const char *path, struct error *err);
void trace_free(struct trace *trace);

/* For the `owner` of its I/Os, until it is freed. */
struct owner_source trace_owners(struct trace trace);

/* What a trace holds, and what it admits to lacking. */
struct trace_summary {
	uint64_t reads_and_writes, lost_events;
	uint64_t unfinished; /* I/Os whose end was not seen */
};

void trace_summary_add(struct trace_summary *summary, const struct io *io);
struct trace_summary trace_summarise(struct trace trace);

/* The rows that hold the first `share` of the reads and writes, rounded down. */
struct trace trace_head(struct trace trace, double share);

#endif
