/*
 * One traced disk: its ring, its window, its forecaster and the verdict. The tracer thread steps
 * it. Other threads reach it only through the calls marked so, none of which can hold the tracer
 * up.
 */
#ifndef AGENT_TRACE_MONITOR_H
#define AGENT_TRACE_MONITOR_H

#include "agent/core/helper_client.h"
#include "agent/trace/histogram.h"
#include "agent/trace/live_dodging.h"
#include "agent/trace/live_score.h"
#include "agent/trace/readers.h"
#include "agent/trace/ring_pool.h"
#include "model/account/slice.h"
#include "model/latency/net/forecaster.h"

struct monitor;

/* The first two are powers of two, counted in I/Os. */
struct monitor_limits {
	size_t backlog; /* see stream_new */
	size_t outbox;	/* for monitor_take_rows; beyond it, rows are dropped and counted */
	struct ring_pool *large_rings; /* see ring_open */
};

/* Starts tracing those paths. The helper and `readers`, which may be NULL, must outlive it. */
struct monitor *monitor_new(const struct helper *helper, struct readers *readers,
			    const struct disk_paths *paths, struct monitor_limits limits,
			    struct error *err);
void monitor_free(struct monitor *monitor);

/* For the tracer thread, or for its owner while no tracer has it. */

#define MONITOR_AT_ONCE 0 /* events are still waiting */

struct monitor_wakeup {
	int64_t next_step_ns;
	int wake_fd; /* step sooner if it turns readable; -1 while events flow and it is polled */
};

struct monitor_wakeup monitor_step(struct monitor *monitor);
const struct window *monitor_window(const struct monitor *monitor);
int64_t monitor_last_event_ns(const struct monitor *monitor);

/* Ends a recording: hands on what is in flight. Returns the events lost after the last row. */
uint32_t monitor_flush(struct monitor *monitor);

/* For any thread. */

struct monitor_status {
	uint64_t completed, errors, untimed, lost;
	uint64_t bytes[IO_DISCARD + 1]; /* issued */
	int64_t oldest_pending_ns; /* the age of the oldest read or write, if it is surely there */
	int64_t oldest_flush_ns;   /* likewise */
	/*
	 * NULL, or why it is known not to answer, though nothing may be in flight: see silence.h.
	 * While that is "hung", oldest_pending_ns covers the requests that the stream cannot time.
	 */
	const char *unresponsive;
	int64_t unresponsive_ns;		  /* for how long */
	int64_t last_success_ns, last_failure_ns; /* when an I/O last ended so; 0 if none has */
	bool needs_count;			  /* see monitor_audit */
	double expected_ns, share; /* for the commonest read; the first is NaN if not known */
	uint32_t pending, threads;
	uint16_t space;
	enum verdict verdict;
	int64_t verdict_ns;   /* when it was worked out */
	int64_t threshold_ns; /* 0 until there is a forecaster */
	const char *forecaster, *kernels;
	struct live_score score;
	struct dodging_score dodged;
	struct score_totals totals;
};

struct monitor_status monitor_status(const struct monitor *monitor);
const struct io_histograms *monitor_histograms(const struct monitor *monitor);
uint32_t monitor_board_slot(const struct monitor *monitor);
void monitor_set_lasting(struct monitor *monitor, bool slow);
void monitor_set_space(struct monitor *monitor, uint16_t space);
int monitor_route(struct monitor *monitor, const struct disk_paths *paths, struct error *err);

/* From controller_fault. It shows at the next step. */
void monitor_set_fault(struct monitor *monitor, const char *fault);

/* For one thread at a time, each. */

/* A copy of the model takes over at the next step. */
int monitor_offer(struct monitor *monitor, const struct latency_model *model, struct error *err);

/* The slices of the disk's ledger, in order; see slicer.h. NULL if there is none yet. */
const struct slice *monitor_next_slice(const struct monitor *monitor);
void monitor_drop_slice(struct monitor *monitor);

/* For the ledger, from its next slice on. */
void monitor_set_prices(struct monitor *monitor, const struct prices *prices);

/* Ended I/Os, in issue order. Returns how many. */
size_t monitor_take_rows(struct monitor *monitor, struct io *rows, size_t most);

/*
 * The chores that the tracer may not do. It has the kernel say which long-pending requests are
 * gone, which waits for the helper. After the start and after lost events, it asks how many
 * requests the disk of that name really holds: until then silence is not idleness. And it frees a
 * replaced forecaster, and what a disk that has gone idle no longer needs. Call it a few times a
 * second.
 */
void monitor_audit(struct monitor *monitor, const char *name);

#endif
