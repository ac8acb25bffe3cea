/*
 * Where one disk's I/O time goes. It gathers slices until each op has enough I/O to be read, sets
 * that against the cost model, and teaches the model what its caller finds healthy.
 */
#ifndef MODEL_ACCOUNT_ACCOUNT_H
#define MODEL_ACCOUNT_ACCOUNT_H

#include "model/account/cost.h"

/* Zero it to start, and then call account_refresh. */
struct time_account {
	struct prices prices; /* for the ledger, which should get them after each slice */
	struct usual_flow usual;
	struct flow flow; /* of the last half second, or of the last few dozen I/Os */
	struct queueing queueing;
	struct gathered {
		int64_t start_ns, frozen_ns, worst_ns;
		double ios, failed, wait_ns, latency_ns;
		double at_limit_ns, in_bursts_ns; /* of the last; see struct statement */
	} gathered[IO_DISCARD + 1];
	struct class_sums sums[IO_CLASSES];
	struct cost cost;
};

/* A latency over the time beyond which it is slow. */
struct over {
	double mean;	/* which shows a slow tail */
	double typical; /* which shows an even slowing beneath an old tail */
};

static inline double over_most(struct over over)
{
	return fmax(over.mean, over.typical);
}

/* One op's I/O over a twentieth of a second, or at a low rate over a second. */
struct statement {
	int64_t start_ns;
	int64_t frozen_ns; /* see struct slice */
	int64_t worst_ns;  /* of the late ones */
	double ios, failed;
	double known; /* the I/Os that the cost model has an answer for; the rest is of those */
	struct parts parts;	     /* the device's is negative if they were quicker than usual */
	double latency_ns, usual_ns; /* for one, by the measure that shows it slower */
	struct over over;
	bool at_limit;	/* the disk was doing all that it can or may */
	bool in_bursts; /* or else only its queue was slow */
};

void account_take(struct time_account *account, const struct slice *slice);

/* Whether that op has enough to be read. If so, account_settle must follow. */
bool account_is_due(const struct time_account *account, enum io_op op, int64_t now_ns);

/* `cost` is the account's own, or a like disk's. */
struct statement account_read(const struct time_account *account, const struct cost *cost,
			      enum io_op op);

/*
 * Starts that op afresh. What it had is first learned, as of so many seconds, if the disk is `calm`
 * or the class is still new. What was `slow` adds only to a mean that is known.
 */
void account_settle(struct time_account *account, enum io_op op, double seconds, bool calm,
		    bool slow);

/* The last slice was of a healthy disk, under a load that it kept up with. */
void account_learn_flow(struct time_account *account, const struct slice *slice);

/* After the cost model was changed from outside. */
void account_refresh(struct time_account *account);

#endif
