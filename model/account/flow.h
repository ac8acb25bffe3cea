/*
 * Whether a queue is a cause or an effect. A healthy disk has one because more is asked of it. A
 * slow disk has one under the load that it used to carry with none. The way in which I/O arrives,
 * and the throughput, tell them apart.
 */
#ifndef MODEL_ACCOUNT_FLOW_H
#define MODEL_ACCOUNT_FLOW_H

#include "model/account/class.h"

/* Shares, of time or of I/O. */
#define MOSTLY 0.7
#define ALWAYS 0.95

#define LIKE_RATE 1.15 /* throughputs within this factor are the same */

/* Sums for a line through y, an I/O's latency over its service, by x, the I/Os ahead of it. */
struct queue_fit {
	double n, x, y, xx, xy, yy;
	double lone, lone_y; /* of those that had none ahead */
};

static inline void queue_fit_add(struct queue_fit *fit, double x, double y)
{
	fit->n++;
	fit->x += x;
	fit->y += y;
	fit->xx += x * x;
	fit->xy += x * y;
	fit->yy += y * y;
	fit->lone += x == 0;
	fit->lone_y += x == 0 ? y : 0;
}

/* Sums over some time, of the whole disk. It holds only doubles, and is added as an array. */
struct flow {
	double length_ns, busy_ns,
		writing_ns; /* in all, with any I/O in flight, and with a write */
	struct queue_sums {
		double queued_ns;	       /* the I/Os in flight, times the time */
		double arrivals, ahead;	       /* the second is the I/Os that they met */
	} all, of_kind[TRANSFER_KINDS];	       /* the second counts only I/O of that kind */
	double clumped;			       /* arrivals with no end since the one before */
	double ios[IO_KINDS], bytes[IO_KINDS]; /* that succeeded */
	double write_work_ns;
	struct queue_fit fits[IO_WRITE + 1];
};

/* Scales `sum` by `keep` first. */
void flow_add(struct flow *sum, double keep, const struct flow *more);

enum { BOTH_WAYS = IO_WRITE + 1, DIRECTIONS };

/* What a disk has carried while it was well. Zero it to start. */
struct usual_flow {
	struct flow lately; /* over the last half minute */
	double closed_ns;   /* of that, in which each I/O waited for another's end */
	/* A second, of that: reads, writes and both together. They fade over hours. */
	double most_ios[DIRECTIONS], most_bytes[DIRECTIONS];
};

/* `around` is the flow of the last moments, of which `flow` is the newest part. */
void usual_flow_learn(struct usual_flow *usual, const struct flow *flow, const struct flow *around);

/* Whether it is over SLOW_RATIO times that share of the usual queue. */
bool flow_queue_is_longer(const struct flow *flow, const struct flow *usual, double share);

/* What a flow shows of its queue. The last three each say why it is not the disk's fault. */
struct queueing {
	bool saturated;	  /* I/O was in flight nearly all the time */
	bool grown;	  /* the disk did more of some kind than it has lately */
	bool independent; /* I/O came at its own pace, whatever the queue */
	bool flat; /* I/O was slow even with none ahead, and the queue added less than that */
	bool heavy_writes;	 /* enough to bring on garbage collection, or to fill a cache */
	bool is_effect;		 /* the disk's slowness made it */
	bool in_bursts;		 /* an I/O that met none was quick */
	bool at_cap[DIRECTIONS]; /* the disk delivered as much as it ever has */
	/* Times by which heavy writes have slowed, as when it begins to collect garbage; or 0. */
	double write_fall;
};

/* What was found `before` holds for as long as the disk stays slow, and its load is the same. */
struct queueing flow_judge(const struct flow *flow, const struct usual_flow *usual, double page_ns,
			   struct queueing before);

/*
 * Whether bursts explain that op's latency. It must be quick alone, and either grow with the queue
 * or be late in numbers: a few slow I/Os, scattered through a burst, are the disk's own.
 */
bool flow_is_bursts(const struct flow *flow, const struct queueing *queueing, enum io_op op,
		    double late_share);

/* Whether the fall in writes explains that latency. Nothing need suffer much more than they do. */
bool flow_is_behind_writes(const struct flow *flow, const struct queueing *queueing, enum io_op op,
			   double latency_ns, double service_ns);

/* Whether reads suffer far less than writes, unlike those of a disk that is slow at everything. */
bool flow_spares_reads(const struct flow *flow);

/* Whether a cap explains that latency: one on all I/O, which all wait for alike, or one on that op.
 */
bool flow_is_capped(const struct flow *flow, const struct queueing *queueing, enum io_op op,
		    double latency_ns);

#endif
