/*
 * Those who use one disk: what each usually does, when it does much more, and whether it is being
 * kept waiting. A party is one op of one owner.
 */
#ifndef MODEL_STALL_PARTIES_H
#define MODEL_STALL_PARTIES_H

#include "model/account/slice.h"

#define USUAL_S 600.0
#define SURGE_RATIO 2 /* times its usual work */
#define HELD_RATIO 10 /* times its usual time, for one I/O to be a stall */

/* Sums over some slices; see struct slice_entry. */
struct load {
	double ios, sequential, bytes, flushed_ns; /* issued */
	double ended, time_ns;
};

/* Likewise, over the slices in which it was kept waiting. */
struct harm {
	double ended, late, failed;
	double time_ns, wait_ns, usual_ns, service_ns;
	double worst_ns;
	bool held; /* one I/O took the limit, and HELD_RATIO times its usual */
};

/* The process that had most of something in one slice. */
struct leader {
	uint32_t pid;
	double most;
};

/* Its processes with most in flight are heavy. A light one can be their victim. */
enum { LIGHT, HEAVY, WEIGHTS };

struct tally {
	struct load load;
	struct harm harms[WEIGHTS];
	struct leader worker, losers[WEIGHTS];
};

/* A run of slices in which it does much more than usual. Zero while there is none. */
struct surge {
	int64_t start_ns, last_ns;
	struct load load;
	struct load before; /* its usual until then, each second */
	struct leader worker;
	int64_t harmless_ns; /* of it, in which the others' I/O was quick */
	double queue_ns;     /* what its I/O has proved to take behind itself */
};

struct party {
	uint32_t owner;
	enum io_op op;
	struct load usual; /* fading sums, over `usual_s` */
	struct surge surge;
	struct tally now;
	struct harm waiting[WEIGHTS]; /* what is overdue and still in flight */

	/* In the present episode. */
	struct surge lead;   /* its surge, up to the first slice */
	struct tally during; /* up to the last slice that counts in it */
	struct tally since;
	int64_t active_ns; /* when it last issued or ended I/O in `during` */
	int64_t seen_ns;   /* likewise, at all */
	struct load after; /* in the first moments of that */
};

/* Zero it to start. When it is full, the party that matters least gives up its place. */
struct parties {
	double usual_s;
	struct rates rates; /* the latest */
	size_t count;
	struct party each[SLICE_ENTRIES];
};

#define FOR_EACH_PARTY(party, parties)                                  \
	for (__typeof__ (&(parties)->each[0])(party) = (parties)->each; \
	     (party) < (parties)->each + (parties)->count; (party)++)

/* How the disk treated its users in one slice. */
struct delay {
	int64_t first_ns, last_ns; /* of those who were kept waiting */
	int64_t stalled_ns;	   /* 0 if no one was */
	bool sharp;		   /* an I/O was held, or failed */
};

/* Sets each party's `now` and `waiting`. */
struct delay parties_take(struct parties *parties, const struct slice *slice, int64_t limit_ns);
void parties_follow_surges(struct parties *parties, const struct slice *slice, bool stalled);

/* Makes each party's `since`, which took so long, a part of what it usually does. */
void parties_learn(struct parties *parties, double seconds);

void load_add(struct load *sum, struct load more, double weight);
void harm_add(struct harm *sum, const struct harm *more);
void tally_add(struct tally *sum, const struct tally *more);

/* Loads are priced only when they are compared, as the prices fall while the disk is learned. */
double party_work_ns(const struct parties *parties, const struct party *party, struct load load);

/* Each second. */
struct load party_usual(const struct parties *parties, const struct party *party);

/* A process's flushes wait for its writes, so the two are one burst. */
static inline bool ops_go_together(enum io_op one, enum io_op other)
{
	return one == other || (one == IO_WRITE && other == IO_FLUSH) ||
	       (one == IO_FLUSH && other == IO_WRITE);
}

#endif
