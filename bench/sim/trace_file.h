/* Writes a simulation's I/Os as a trace, in which owner number N is named "N". */
#ifndef BENCH_SIM_TRACE_FILE_H
#define BENCH_SIM_TRACE_FILE_H

#include "base/error.h"
#include "model/trace/io.h"

struct trace_file;

/* NULL on failure. */
struct trace_file *trace_file_open(const char *path, struct error *err);
void trace_file_add(struct trace_file *file, const struct io *io);

/* Frees it, and reports the first write that failed. */
int trace_file_close(struct trace_file *file, struct error *err);

#endif
