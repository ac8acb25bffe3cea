/*
 * The agent's part of a latency estimate: what it knew of a disk when it last looked. A reader adds
 * what the counters show has happened since; see estimate.h.
 */
#ifndef CLIENT_SNAPSHOT_H
#define CLIENT_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/counters.h"

#define SIZE_CLASSES 10 /* up to 4 KiB, up to 8 KiB, and so on; the last is over 1 MiB */
#define HEAD_UNITS 32

static inline size_t size_class(uint64_t bytes)
{
	size_t size = bytes <= 4096 ? 0 : (size_t)(52 - __builtin_clzll(bytes - 1));

	return size < SIZE_CLASSES ? size : SIZE_CLASSES - 1;
}

/* The last class has no end, so an I/O of over 2 MiB counts as so many of 2 MiB. */
static inline float size_beyond_classes(uint64_t bytes)
{
	const uint64_t largest = UINT64_C(4096) << (SIZE_CLASSES - 1);

	return bytes > largest ? (float)bytes / (float)largest : 1;
}

/* The work of a queue, in small I/Os. */
static inline float queue_work(float ios, float bytes)
{
	return ios + bytes * 0x1p-17F;
}

/*
 * The usual latency, with what more or less work than usual makes of it. A shorter queue can save
 * no more than it would on a disk that serves one I/O at a time.
 */
static inline float queued_latency_ns(float usual_ns, float usual_work, float queue_ns, float work)
{
	float fitted_ns = usual_ns + queue_ns * (work - usual_work);
	float least_ns = usual_ns / (1 + usual_work);

	return fitted_ns > least_ns ? fitted_ns : least_ns;
}

/* Stalls that come at regular times, or after a regular amount of writing. */
struct stall_outlook {
	int64_t current_ends_ns; /* when the stall that was seen last should end */
	struct {
		int64_t start_ns; /* of one of them */
		float period_ns;  /* 0 if there is no such cycle */
		float lasts_ns, spread_ns;
	} timer;
	struct {
		int64_t ends_ns; /* of the stall that was due last */
		float bytes_to_go;
		float spread_bytes; /* 0 if there is no such cycle */
	} writing;
};

struct snapshot {
	int64_t time_ns;
	struct counter_totals totals; /* the counters at that time */

	/* Reads and writes. A time is 0 if there has been no such I/O. */
	int64_t oldest_issue_ns, last_issue_ns, last_completion_ns;
	int64_t last_event_ns[2]; /* the last issue or end of a read, and of a write */
	float pending[2], pending_bytes[2];

	/* The rule's; see model/latency/profile.h. */
	float usual_ns[SIZE_CLASSES]; /* of reads */
	float queue_ns, usual_work[2];
	float excess_ns[2], excess_holds_ns[2];
	float over_usual_ns; /* of the last few reads */

	struct stall_outlook outlook;
	float hidden[HEAD_UNITS]; /* the MobileNet's share of the head's first layer */
};

#endif
