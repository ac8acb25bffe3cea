/*
 * A spell: a second or a few of one disk's reads, writes or flushes, with the time that they took
 * set against the time that they should have taken.
 */
#ifndef MODEL_SLOWNESS_SPELL_H
#define MODEL_SLOWNESS_SPELL_H

#include <stdbool.h>
#include <stdint.h>

#define SLOW_RATIO 2.5 /* of what it should take: an I/O or a spell beyond this is slow */

/* The I/Os of a spell against one standard. */
struct tally {
	double count;
	double ratio_sum; /* each one's time, in units of what it should have taken; log2 for
			     BY_TYPICAL */
	double slow_ns;	  /* of the spell's `span_ns`, that in which slow I/O kept coming */
};

enum standard {
	BY_BASELINE,
	BY_TYPICAL, /* the baseline, less the rare slow I/Os that can hide a change in all the rest
		     */
	BY_PEERS,
	BY_IDLE_DISK, /* the baseline, with nothing allowed for the queue */
	STANDARDS
};

/* Zero it to start. */
struct spell {
	double seconds;
	double count, failed, span_ns, latency_ns;
	struct tally by[STANDARDS];
	double n, x, y, xx, xy, yy; /* sums, for the slope of log slowness on log work */

	/* Carried from one spell to the next. */
	struct spell_trail {
		int64_t last_issue_ns, slow_until_ns[STANDARDS];
		unsigned slow_for_ios[STANDARDS];
	} trail;
};

struct spell_io {
	int64_t issue_ns, latency_ns;
	double log_work;
	double ratio[STANDARDS]; /* NaN where there is no such standard */
	bool failed;
};

/* In issue order. */
void spell_add(struct spell *spell, const struct spell_io *io);
void spell_restart(struct spell *spell);

/* How many times slower than that standard. NaN if no I/O could be held to it. */
double spell_ratio(const struct spell *spell, enum standard standard);

/* The share of the spell's time that was slow, from 0 to 1. */
double spell_slow_share(const struct spell *spell, enum standard standard);

/*
 * Whether I/Os arrived at random and took as long behind a short queue as behind a long one. Then
 * the queue is not the cause of the latency but its effect, on a disk that serves many at once.
 */
bool spell_queue_is_an_effect(const struct spell *spell);

#endif
