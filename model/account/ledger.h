/*
 * Sums up every I/O of one disk, by process and by class, a slice of time at a time. It is cheap
 * enough for the tracer, and allocates nothing.
 */
#ifndef MODEL_ACCOUNT_LEDGER_H
#define MODEL_ACCOUNT_LEDGER_H

#include "model/account/slice.h"
#include "model/latency/threshold.h"

/* The caller keeps one for each I/O, from its issue to its end. */
struct ledger_note {
	float met[MET_COUNT];
	float service_ns; /* 0 if not known */
	float due_ns;	  /* the same for its submitter, who is not to pay for another's data */
	float work_ns;
	float waking_ns; /* for which it may rightly wait, if the drive was asleep */
	uint32_t ahead;	 /* I/Os in flight */
	uint8_t class;
};

/* Zero it to start. */
struct ledger {
	struct prices prices;	    /* from the cost model. They may be a little old */
	struct threshold threshold; /* zero while there is none */

	double met[MET_COUNT];
	uint32_t in_flight[IO_DISCARD + 1], ahead;
	int64_t last_event_ns, last_end_ns, faded_ns, discarding_until_ns, awake_by_ns;
	bool last_was_issue, was_asleep, was_odd;
	struct rest {
		int64_t ns;
		uint8_t class; /* of the I/O that ended it */
	} longest_rest;
	uint32_t quick_rests; /* in a row, and like the longest */
	struct {
		double bytes, lead; /* in all, and by which one process has written most of them */
		uint32_t owner, pid;
	} unflushed;

	struct slice slice;
	uint8_t entry_places[4 * SLICE_ENTRIES], class_places[IO_CLASSES];
	struct slice_entry entries[SLICE_ENTRIES];
	struct class_sums classes[IO_CLASSES];
};

/* Starts the next slice. */
void ledger_begin(struct ledger *ledger, int64_t now_ns);

/* Issues and ends come in the order of time. */
void ledger_issue(struct ledger *ledger, const struct io *io, struct ledger_note *note);

/* One whose outcome is IO_LOST or IO_UNFINISHED only ceases to be in flight. */
void ledger_end(struct ledger *ledger, const struct io *io, const struct ledger_note *note);

/*
 * Just before the slice is closed, for each read, write and flush that is surely in flight and at
 * least SURELY_PENDING_NS old. `note` is NULL for one whose issue was not seen.
 */
void ledger_wait(struct ledger *ledger, const struct io *io, const struct ledger_note *note,
		 int64_t now_ns);

static inline bool ledger_is_due(const struct ledger *ledger, int64_t now_ns)
{
	return now_ns - ledger->slice.start_ns >= SLICE_NS;
}

/* The caller may set `resetting` and `has_gap`. The slice is valid until the next ledger_begin. */
struct slice *ledger_close(struct ledger *ledger, int64_t now_ns);

#endif
