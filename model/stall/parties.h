/*
 * Those who use one disk: what each usually does, when it does much more, and what it did during
 * the present stall. A party is one op of an owner, or one op of one of the owner's processes.
 */
#ifndef MODEL_STALL_PARTIES_H
#define MODEL_STALL_PARTIES_H

#include "model/stall/ledger.h"
#include "model/stall/stall.h"

#define SURGE_FACTOR 2 /* times the usual */

/* Sums over some slices; see struct slice_entry. */
struct tally {
	struct stall_load issued; /* in all, not each second */
	uint64_t ended, failed, late;
	int64_t time_ns, usual_ns, lost_ns, worst_ns;
};

void tally_add(struct tally *sum, const struct tally *more);

static inline struct stall_load each_second(struct stall_load load, int64_t ns)
{
	return (struct stall_load){load.ios * NS_PER_S / (double)ns,
				   load.bytes * NS_PER_S / (double)ns};
}

/* One measure of load for all ops, in bytes: roughly what it costs a drive. */
double work_of(enum io_op op, struct stall_load load);

/* A run of slices in which an owner does much more than it usually does. */
struct surge {
	bool active;
	bool stalled; /* a stall was open during it */
	int64_t start_ns, last_ns;
	int64_t last_issue_ns;
	struct stall_load usual; /* as it began */
	struct stall_load issued;
	uint64_t ended;
	double peak;	 /* the most work in a slice */
	int64_t calm_ns; /* for how long the other owners' I/O was unharmed by it */
};

struct party {
	uint32_t owner, pid;
	enum io_op op;
	struct stall_load usual; /* each second, over about ten minutes of the disk's use */
	double slowdown, slices; /* its time over its classes' means, in so many slices */
	struct tally now;	 /* in the last slice */
	int64_t late_ns;	 /* likewise; see struct slice_entry */

	struct tally during; /* the present episode, up to the last slice that counts in it */
	struct tally since;

	/* The rest is kept only for owners. */
	struct surge surge;
	double harmless_rate, harmless_work; /* the most of any surge that met no stall */
	struct surge suspect;		     /* its first surge in the episode */
	struct stall_load lead;		     /* what that had issued before the episode */
	int64_t overlap_ns;		     /* the episode's stalled time during its surges */

	/* Of the slices in `since`, those in which it surged and the others were unharmed. */
	struct stall_load encore;
	int64_t encore_ns;
};

#define PARTIES_MOST SLICE_ENTRIES

struct party_table {
	size_t count;
	struct party parties[PARTIES_MOST];
};

/* Zero it to start. When a table is full, the party that matters least gives up its place. */
struct parties {
	struct party_table owners, processes;
};

#define FOR_EACH_PARTY(party, table)                                      \
	for (__typeof__ (&(table)->parties[0])(party) = (table)->parties; \
	     (party) < (table)->parties + (table)->count; (party)++)

/* The owners' table is searched with a `pid` of 0. NULL if it is not there. */
const struct party *party_find(const struct party_table *table, uint32_t owner, uint32_t pid,
			       enum io_op op);

/* Whether it did much more than usual in the last slice, which was that long. */
bool party_is_surging(const struct party *party, double seconds);

/* Sets each party's `now`. */
void parties_take(struct parties *parties, const struct slice *slice);

/* How the disk fared in the last slice. */
struct slice_outcome {
	bool stalled; /* someone was kept waiting */
	bool frozen;
	bool in_stall; /* a stall is open */
};

void parties_follow_surges(struct parties *parties, const struct slice *slice,
			   struct slice_outcome outcome);

/* Moves the usual loads that share of the way to the last slice's. */
void parties_learn(struct parties *parties, double seconds, double share, bool stalled);

#endif
