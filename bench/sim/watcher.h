/*
 * The agent's path from a disk's events to its condition and its stalls, on a simulated clock. The
 * pairing, the slices and the judging are the agent's own code.
 */
#ifndef BENCH_SIM_WATCHER_H
#define BENCH_SIM_WATCHER_H

#include "model/slowness/lasting.h"
#include "model/stall/stall.h"

/* What was true at the end of one second. */
struct second {
	enum condition condition;
	float slowness;
	float ended, waited_ns; /* in that second, as /proc/diskstats counts them */
};

struct watcher_settings {
	bool rotational;
	bool starved;	/* the agent's main thread runs only one second in eight */
	bool losing;	/* events are lost for half of each second */
	bool resetting; /* so the kernel says */
	const struct cost *peer;
};

struct watcher;

/* Exits if out of memory. */
struct watcher *watcher_new(void);
void watcher_free(struct watcher *watcher);

struct watcher_settings *watcher_settings(struct watcher *watcher);
struct lasting *watcher_lasting(struct watcher *watcher);

/* Issues an I/O, whose latency and outcome are already known. Time starts at 0 and never goes back.
 */
void watcher_issue(struct watcher *watcher, const struct io *io, unsigned source);

/* When the next I/O ends, or INT64_MAX. */
int64_t watcher_next_end_ns(const struct watcher *watcher);

/* Ends that I/O, and returns its source. */
unsigned watcher_end_next(struct watcher *watcher);

/* Judges all time up to then. Nothing may be due to end earlier. */
void watcher_pass_time(struct watcher *watcher, int64_t now_ns);

size_t watcher_seconds(const struct watcher *watcher, const struct second **seconds);

/* Those so far, with any that has not ended last. Each owner's name is its number. */
size_t watcher_stalls(struct watcher *watcher, const struct stall **stalls);

/* Of the seconds from `first` on: */
struct outcome {
	int events;  /* times that it became sick */
	int delay_s; /* to the first of them; -1 if there was none */
	int at_limit_s;
	struct second last;
};

struct outcome watcher_outcome(const struct watcher *watcher, size_t first);

#endif
