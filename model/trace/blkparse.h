/* Pairs the issues and completions in blkparse's default output into I/Os. */
#ifndef MODEL_TRACE_BLKPARSE_H
#define MODEL_TRACE_BLKPARSE_H

#include "base/error.h"
#include "model/trace/io.h"

/* Appends a row to the trace. Returns 0, or -1 with a message. */
typedef int blkparse_add_fn(void *context, struct io io, struct error *err);

struct blkparse;

/* Rows are added as they are issued, and filled in as they end. NULL if out of memory. */
struct blkparse *blkparse_new(struct trace *trace, blkparse_add_fn *add, void *context);

/* Returns 1 for an event, 0 for any other line, or -1. */
int blkparse_take(struct blkparse *parser, const char *line, struct error *err);

/* Marks what never ended, and frees the parser. Fails if too many events are missing. */
int blkparse_end(struct blkparse *parser, struct error *err);

#endif
