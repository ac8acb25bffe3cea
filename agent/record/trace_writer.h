/* The file of one disk's recording: its name, and its rows. */
#ifndef AGENT_RECORD_TRACE_WRITER_H
#define AGENT_RECORD_TRACE_WRITER_H

#include "model/trace/trace.h"

#define TRACE_WRITER_CHUNK_ROWS 1024

struct trace_writer;

/*
 * With a `disk_name`, that goes before the extensions: trace.csv.gz becomes trace-sda.csv.gz. The
 * user did not choose such a name, so a file that has it is never replaced.
 */
struct trace_writer *trace_writer_open(const char *path, const char *disk_name, struct error *err);

/* Before the first row; see struct trace_encoder. */
void trace_writer_begin(struct trace_writer *writer, struct owner_source owners, int64_t origin_ns,
			int64_t wall_ns);

/* At most a chunk of rows. Returns false once a write has failed, and then takes no more. */
bool trace_writer_add(struct trace_writer *writer, const struct io *rows, size_t count);

/*
 * `lost` events came after the last row. After a failed write it keeps the rows that were whole,
 * if there are any.
 */
int trace_writer_finish(struct trace_writer *writer, uint32_t lost, struct error *err);

/*
 * Then this gives the file its name, and frees the writer. It is for a process that was forked
 * straight after trace_writer_open. If that frees its writer instead, no file is left.
 */
int trace_writer_publish(struct trace_writer *writer, struct error *err);
void trace_writer_free(struct trace_writer *writer);

const char *trace_writer_path(const struct trace_writer *writer);
const char *trace_writer_failure(const struct trace_writer *writer); /* NULL if there was none */
struct trace_summary trace_writer_summary(const struct trace_writer *writer);

#endif
