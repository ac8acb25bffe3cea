/* Writes one disk's I/O to a trace file, through the same probes and pairing as the agent. */
#ifndef AGENT_RECORD_RECORDER_H
#define AGENT_RECORD_RECORDER_H

#include "model/trace/trace.h"

struct recorder;

/*
 * Returns once the disk is being traced. It forks the helper, so call it before starting any
 * thread. `device` is anything that `run` takes, but must lead to exactly one disk.
 */
struct recorder *recorder_start(const char *device, const char *path, uint32_t ring_bytes,
				struct error *err);

const char *recorder_disk_name(const struct recorder *recorder);
bool recorder_disk_has_gone(const struct recorder *recorder);

/* Writes what has ended so far. Call it about this often. */
#define RECORDER_PERIOD_MS 20
int recorder_write(struct recorder *recorder, struct error *err);

/* Stops tracing, writes the rest and gives the file its name. */
int recorder_finish(struct recorder *recorder, struct error *err);

struct trace_summary recorder_summary(const struct recorder *recorder);

/* Without a finish, no file is left. */
void recorder_free(struct recorder *recorder);

#endif
