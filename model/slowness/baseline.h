/*
 * What an I/O should cost on one disk. Reads and writes are sorted into cells by direction, size
 * and the work that was ahead of them, and only like is compared with like.
 */
#ifndef MODEL_SLOWNESS_BASELINE_H
#define MODEL_SLOWNESS_BASELINE_H

#include "model/latency/threshold.h"
#include "model/slowness/load.h"

/* The first is for an idle disk, then each doubles the work ahead. The last is after a short rest.
 */
#define BASELINE_DEPTHS 16
#define BASELINE_CELLS ((size_t)THRESHOLD_CLASSES * BASELINE_DEPTHS)

/* Two more cells follow those: for flushes, and for the reads that would make a hard disk seek. */
#define BASELINE_FLUSHES BASELINE_CELLS
#define BASELINE_SCATTERED (BASELINE_CELLS + 1)
#define BASELINE_ALL_CELLS (BASELINE_CELLS + 2)

/* Zero it to start. */
struct baseline {
	float weight[BASELINE_ALL_CELLS];
	float log_mean[BASELINE_ALL_CELLS];    /* log2 of the mean latency, in nanoseconds */
	float log_latency[BASELINE_ALL_CELLS]; /* the mean of its log2: the typical I/O */
	float log_work[BASELINE_ALL_CELLS]; /* the mean of log2 pages: its own, and those ahead */
	float log_ceiling[BASELINE_ALL_CELLS]; /* on log_mean; 0 until the cell has settled */
	struct usual_load load;
	float unwell[IO_FLUSH + 1]; /* 1 for each operation in which the disk is sick or unproven */
};

/* The I/Os of a second or a few that fell in one cell. */
struct cell_sample {
	float count, latency_ns, log_latency, log_work; /* sums */
};

size_t baseline_cell_of(const struct io *io, bool rested);
double baseline_log_work_of(const struct io *io);
bool baseline_knows(const struct baseline *usual, size_t cell);

/* A known cell's mean latency, or else NaN. */
double baseline_mean_ns(const struct baseline *usual, size_t cell);

/* Prices I/Os by a baseline, which must not change meanwhile. Zero all but the first two fields. */
struct price_list {
	const struct baseline *usual;
	bool rotational; /* so the disk says */
	/* For each cell that has been asked about, from itself or from the known one most like it.
	 */
	struct quote {
		float mean_ns, skew; /* the second is the mean over the typical latency */
		float log_larger;    /* than that cell's I/Os */
		float log_work;	     /* beyond which more is allowed */
	} quotes[BASELINE_CELLS];
};

/* All err high, and are NaN if nothing is known of that direction. */
struct price {
	double queued_ns;  /* with the work that was ahead of it */
	double typical_ns; /* the same, but for the part that rare slow I/Os add */
	double alone_ns;   /* had there been none */
};

/* `log_work` is from baseline_log_work_of. */
struct price baseline_price(struct price_list *list, const struct io *io, double log_work);

/* For a flush that has so many bytes to make safe. It is never NaN. */
double baseline_flush_price_ns(const struct price_list *list, double dirty_bytes);

/*
 * Takes in one cell of a sample. A sample `in_doubt` was slow: it starts no cell, and only adds
 * a little to the mean of a known one.
 */
void baseline_learn(struct baseline *usual, size_t cell, struct cell_sample sample, bool in_doubt);

/* What is typical of a group of disks: the median of each cell over those that know it. */
#define BASELINE_MAX_PEERS 32
void baseline_of_peers(struct baseline *typical, const struct baseline *const *peers, size_t count);

#endif
