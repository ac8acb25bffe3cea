/*
 * Keeps the agent off its standard error, which may be a file on a sick disk or a pipe that nobody
 * reads. Lines wait in a bounded queue for a thread of their own. Those that find no room are
 * dropped, and the log then says how many. There is one queue, as there is one standard error.
 */
#ifndef AGENT_CORE_LOG_QUEUE_H
#define AGENT_CORE_LOG_QUEUE_H

#include <stdint.h>

#include "base/error.h"

#define LOG_QUEUE_BYTES (256 << 10)

/* To be the standard error of other processes. What they write there joins the queue. */
struct log_inlets {
	int helper; /* never makes a writer wait, as the helper starts before the threads do */
	int hook;
};

/* From here to the end of the process, log_line only queues. The process flushes as it exits. */
int log_queue_open(struct log_inlets *inlets, struct error *err);

/* Starts the threads, so call it once root has been given up. */
int log_queue_start(struct error *err);

/* Waits until all is written, or for a second if the log is blocked. */
void log_queue_flush(void);

/* Lines, since the start. */
uint64_t log_queue_dropped(void);

#endif
