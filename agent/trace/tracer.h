/* The tracer threads: each steps its monitors when they are due, and sleeps in between. */
#ifndef AGENT_TRACE_TRACER_H
#define AGENT_TRACE_TRACER_H

#include "agent/trace/monitor.h"

#define TRACER_MAX_THREADS 32

struct tracer;

/* Half the cores. A thread that has no disk sleeps. */
size_t tracer_usual_threads(void);

/*
 * The load must not starve the thread that watches it, and only root can raise a priority. So the
 * caller raises its own while it still can, the threads inherit that, and the caller goes back to
 * the nice value that the first call returned.
 */
int tracer_raise_priority(void);
struct tracer *tracer_start(size_t threads, int caller_nice, struct error *err);
void tracer_stop(struct tracer *tracer);

/* For one thread at a time. Each returns when it is done. A removed monitor belongs to the caller
 * again. */
void tracer_add(struct tracer *tracer, struct monitor *monitor);
void tracer_remove(struct tracer *tracer, struct monitor *monitor);

/* Counted from 0. For any thread, about a monitor that was added. */
size_t tracer_thread_of(const struct tracer *tracer, const struct monitor *monitor);

/* Steps every monitor now, so that its status is current and an offered model is in use. */
void tracer_refresh(struct tracer *tracer);

#endif
