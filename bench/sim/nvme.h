/*
 * A simulated NVMe drive. A read queues for its dies. A write is acknowledged from a buffer, whose
 * pages are then programmed on one die after another. All times are in seconds.
 */
#ifndef BENCH_SIM_NVME_H
#define BENCH_SIM_NVME_H

#include "base/random.h"
#include "model/trace/io.h"

#define NVME_MAX_DIES 128
#define NVME_PAGE_BYTES 32768 /* that one die reads or programs at a time */
#define NVME_MAX_BUFFER_PAGES 1024
#define NVME_QUANTILES 512

/* Those down to `program_speed` are needed. Any other that is 0 has no effect. */
struct nvme_spec {
	unsigned dies;
	double read, write;		  /* the mean for 4 KiB, when the drive is quiet */
	double link_speed;		  /* bytes a second, shared by all I/O */
	double buffer_bytes;		  /* when it is full, writes wait */
	double program_speed;		  /* bytes a second, of all the dies together */
	double read_spread, write_spread; /* the standard deviations of their logarithms */
	double suspend;	      /* the mean wait of a read for a die that is programming */
	double blocking;      /* the share of a write's wait for the buffer that reads wait too */
	double flush;	      /* beyond programming what is dirty; 0 with power-loss protection */
	double discard_speed; /* bytes a second, during which nothing is programmed */

	/* Garbage collection begins after `free_bytes`, and takes as many again to set in fully. */
	double amplification; /* bytes programmed for each that is written at random */
	double free_bytes;
	double erase, erase_every_bytes; /* programming then pauses so long, so often */

	double slc_bytes, slc_speed; /* a cache, which empties while nothing is programmed */
	double wake[2];		     /* after 100 ms of idle time, and after 2 s */

	double bad_die;	      /* times slower, for reads of one die */
	double write_through; /* the write cache is lost, and each write takes a die this long */
};

/* Zero it, and call nvme_prepare. */
struct nvme_drive {
	double reading_until[NVME_MAX_DIES], programming_until[NVME_MAX_DIES];
	double page_free[NVME_MAX_BUFFER_PAGES]; /* a ring: when each has been programmed */
	unsigned next_die, next_page;
	double open_bytes; /* in the page that is being filled */
	double link_free, writes_wait_until, programmed, flushed, idle_from, awake_from;
	double used_bytes, unerased_bytes, slc_used_bytes;
	bool dirty;

	/* Quantiles with a mean of 1, so that an I/O costs no logarithm. */
	double read_spread, write_spread;
	float read_jitter[NVME_QUANTILES], write_jitter[NVME_QUANTILES], waits[NVME_QUANTILES];
};

struct nvme_command {
	enum io_op op;
	uint32_t bytes;
	bool sequential;
	double start;
	double slower; /* times, for all that the drive does for it; 1 if it is well */
};

/* Call it before the first command, and when the spec's spreads have changed. */
void nvme_prepare(struct nvme_drive *drive, const struct nvme_spec *spec);

/* Returns when the command ends. Give commands in the order of their starts. */
double nvme_serve(struct nvme_drive *drive, const struct nvme_spec *spec,
		  const struct nvme_command *command, struct random *random);

/* The same drive with all its times multiplied, but for the idle times, which the host sets. */
struct nvme_spec nvme_scaled(struct nvme_spec spec, double scale);

/* The bytes a second that it can write for ever. */
double nvme_lasting_write_speed(const struct nvme_spec *spec, bool sequential);

#endif
