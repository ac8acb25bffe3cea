/*
 * Writes each disk's I/O to a trace file of its own, through the same probes and pairing as the
 * agent. The traces count time from the same moment.
 */
#ifndef AGENT_RECORD_RECORDER_H
#define AGENT_RECORD_RECORDER_H

#include "agent/record/supervisor.h"

struct recorder;

/*
 * Returns once the disks are being traced. It forks the helper and the supervisor, and gives up
 * root, so call it before starting any thread. `devices` ends in NULL, and holds anything that
 * `run` takes. If they lead to one disk, its trace is `path`. If to several, see trace_writer_open.
 * `command`, which may be NULL, is what the supervisor can be told to run.
 */
struct recorder *recorder_start(char *const *devices, const char *path, char *const *command,
				uint32_t ring_bytes, struct error *err);

const struct supervisor *recorder_supervisor(const struct recorder *recorder);

struct recorded_disk {
	const char *name, *path;
	bool has_gone;	     /* the others are still recorded */
	const char *failure; /* NULL, or what cut its trace short */
	struct trace_summary summary;
};

size_t recorder_disk_count(const struct recorder *recorder);
struct recorded_disk recorder_disk(const struct recorder *recorder, size_t index);

/* Writes what has ended so far. Call it about this often. False if it cannot go on. */
#define RECORDER_PERIOD_MS 20
bool recorder_write(struct recorder *recorder);

/* Ends the tracing of all the disks. */
void recorder_stop(struct recorder *recorder);

/* After the stop, even on a failure: writes what it can of the rest of one trace, and gives the
 * file its name. */
int recorder_save(struct recorder *recorder, size_t index, struct error *err);

/* A trace that was not saved leaves no file, and a command that still runs is stopped. */
void recorder_free(struct recorder *recorder);

#endif
