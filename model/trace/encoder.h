/* Turns I/Os into the rows of a trace file. docs/formats.md has the columns. */
#ifndef MODEL_TRACE_ENCODER_H
#define MODEL_TRACE_ENCODER_H

#include "base/output.h"
#include "model/trace/io.h"
#include "model/trace/owner.h"

#define TRACE_HEADER                                                \
	"issue_ns,latency_ns,op,bytes,tid,space_used,outcome,lost," \
	"wait_us,pid,command,owner_id,owner_kind,cgroup,unix_time,sequential\n"

/* Text may double when it is quoted. */
#define TRACE_MAX_ROW_BYTES (192 + 2 * (OWNER_NAME_BYTES + OWNER_CGROUP_BYTES))

/* Set the first three, and zero the rest. */
struct trace_encoder {
	struct owner_source owners; /* zeroed if there are none */
	int64_t origin_ns;	    /* times are written as counted from this one */
	int64_t wall_ns;	    /* the Unix time at the origin; 0 if it is not known */

	/* What is long is written only once a second, which is enough for any part of the file. */
	int64_t next_time_ns;
	struct recent_owner {
		uint32_t number;
		int64_t next_in_full_ns;
		char cell[2 * OWNER_NAME_BYTES + 4];
	} recent[4096];
};

/* Writes one line to go under TRACE_HEADER, with no zero byte, and returns its length. */
size_t trace_encode(struct trace_encoder *encoder, const struct io *io,
		    char row[TRACE_MAX_ROW_BYTES]);

/* The header and every row. The caller commits the output. */
int trace_write(struct output *output, struct trace trace, struct trace_encoder *encoder,
		struct error *err);

#endif
