/*
 * Pairs one disk's events into I/Os. It keeps the disk's window and ledger up to date, and hands on
 * each I/O, in issue order, once it has ended. It makes no system call and allocates only when
 * created.
 */
#ifndef AGENT_TRACE_STREAM_H
#define AGENT_TRACE_STREAM_H

#include "agent/trace/histogram.h"
#include "bpf/event.h"
#include "model/account/ledger.h"
#include "model/latency/window.h"

#define STREAM_MAX_PENDING 65536

struct stream;

/* `note` is what came with the I/O's issue event. */
typedef void stream_row_fn(void *context, const struct io *io, uint32_t note);

/*
 * An I/O still in flight after `backlog` later ones (a power of two) is handed on as unfinished,
 * though it stays pending. NULL if out of memory.
 */
struct stream *stream_new(size_t backlog, stream_row_fn *on_row, void *context);
void stream_free(struct stream *stream);

/* Says when the tracing began. What was issued earlier is as unseen as after a break. */
void stream_begin(struct stream *stream, int64_t now_ns);

/* Optional, before they are taken: the load leaves little of the stream in the CPU's caches. */
void stream_prefetch(const struct stream *stream, const struct event *events, size_t count);

void stream_take(struct stream *stream, const struct event *event, uint32_t note);

/*
 * Says that events were dropped at this point. What is in flight becomes doubtful. `lost_issue` is
 * the request of the last issue among them, or 0: if the disk has hung, that one has, so it is
 * audited like a pending request.
 */
void stream_break(struct stream *stream, uint64_t dropped, uint64_t lost_issue, int64_t now_ns);

void stream_set_space(struct stream *stream, uint16_t space);

/*
 * Lets go of the memory that past I/Os have touched. Returns false if it cannot yet, as while any
 * is in flight. stream_sweep, which is for one other thread, then gives it back to the kernel.
 */
bool stream_renew(struct stream *stream);
void stream_sweep(struct stream *stream);

/* Hands on all that is left, with what is in flight as unfinished. */
void stream_flush(struct stream *stream, int64_t now_ns);

/* Names the requests that have been pending long enough for an audit, less often as they age. */
void stream_each_overdue(struct stream *stream, int64_t now_ns,
			 bool (*visit)(void *context, uint64_t request), void *context);

struct stream_counts {
	uint64_t errors;    /* reads, writes and flushes that failed */
	uint64_t completed; /* reads and writes */
	uint64_t untimed; /* of those, known to have ended though the kernel ran no probe for it */
	uint64_t lost;	  /* events whose absence leaves I/Os out of the rows or the counts */
	uint64_t bytes[IO_DISCARD + 1]; /* issued */
	uint32_t doubtful;		/* pending since before a break, and perhaps long gone */
	uint32_t unreported;		/* lost since the last row, so that no row says so yet */
	uint64_t lost_issue;		/* see stream_break; 0 once it is known to have ended */
	int64_t last_event_ns, last_break_ns;
	int64_t last_end_ns, last_success_ns;
	int64_t last_failure_ns; /* an error or a failover */
};

const struct stream_counts *stream_counts(const struct stream *stream);
const struct window *stream_window(const struct stream *stream);
struct ledger *stream_ledger(struct stream *stream);

/* Tells the ledger of the reads, writes and flushes that surely are still in flight. */
void stream_tell_waiting(struct stream *stream, int64_t now_ns);

uint16_t stream_threads(struct stream *stream, int64_t now_ns);

/* Unlike the rest, for any thread. */
const struct io_histograms *stream_histograms(const struct stream *stream);

#endif
