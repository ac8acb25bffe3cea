/*
 * What an I/O should cost on one disk, learned from that disk alone.
 *
 * For each class of I/O and each level of load, it keeps what such I/Os took and the load that they
 * met. From there it bounds any other load: what is extra can add no more than the time to serve
 * it, at the best rate that the disk has shown, and no more than in proportion. So it is tight at a
 * load that the disk has carried, and errs high at a new one.
 */
#ifndef MODEL_ACCOUNT_COST_H
#define MODEL_ACCOUNT_COST_H

#include "model/account/slice.h"

#define COST_LEVELS 16 /* each doubles the pages that an I/O meets */

/* Means over some I/Os. */
struct cost_point {
	float weight; /* their number, but only so many a second; 0 for none */
	float mean_ns;
	float typical_ns; /* the geometric mean, which a rare slow I/O does not move */
	float met[MET_COUNT];
};

/* Zero it to start. */
struct cost {
	double clock_s;		     /* of health */
	uint16_t levels[IO_CLASSES]; /* a bit for each cell that is in use */
	float service_ns[IO_CLASSES], service_bytes[IO_CLASSES];
	float io_ns[TRANSFER_KINDS],
		byte_ns[TRANSFER_KINDS]; /* see struct prices; 0 if not known */
	struct cost_cell {
		struct cost_point lately; /* over the last minutes */
		struct cost_point first;  /* which a slow decay does not move */
		double used_s;
	} cells[IO_CLASSES][COST_LEVELS];
};

/* The time of some I/Os, split by what it was spent on. Each is a sum. */
struct parts {
	double wait_ns;	   /* before the driver */
	double service_ns; /* what they take when the disk is quiet */
	double load_ns;	   /* what other I/O added */
	double device_ns;  /* the rest, which nothing on this host explains */
};

/* For one I/O. A `most` is the same figure, raised for how little is known. */
struct expected {
	float mean_ns, typical_ns, most_mean_ns, most_typical_ns;
};

/* What holds for the whole disk at present. */
struct cost_query {
	const struct prices *prices;
	bool independent; /* see struct queueing */
};

/* What the means of these sums should be at their load. False if nothing like them is known. */
bool cost_expect(const struct cost *cost, struct cost_query query, const struct class_sums *sums,
		 struct expected *expected);

/* Whether too little of that class has been seen to know its tail. */
bool cost_is_new(const struct cost *cost, size_t class);

/* From so many seconds of a healthy disk. If they were `slow`, they only add to a known mean. */
void cost_learn(struct cost *cost, struct cost_query query, const struct class_sums *sums,
		double seconds, bool slow);

/* It touches only the cells that are in use in either, and so takes no memory for the rest. */
void cost_copy(struct cost *to, const struct cost *from);

/* Adds a point as it stands, for a model that was stored. */
void cost_restore(struct cost *cost, size_t class, size_t level, struct cost_cell cell);
size_t cost_level_of(const float met[MET_COUNT]);

void cost_prices(const struct cost *cost, struct prices *prices);

/* The logarithm of how much longer `other` takes, over the classes that both know; else NaN. */
double cost_log_slower(const struct cost *other, const struct cost *own);

#endif
