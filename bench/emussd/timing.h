/*
 * When the emulated drive answers each I/O. It reads no clock: time is an argument.
 *
 * An I/O waits for the first free channel and holds it for its service time. No channel makes
 * progress during a freeze. The delays of the shared bus and of garbage collection come on top.
 */
#ifndef BENCH_EMUSSD_TIMING_H
#define BENCH_EMUSSD_TIMING_H

#include <stdbool.h>

#include "bench/emussd/gc.h"

#define TIMING_MAX_CHANNELS 256

struct freeze_settings {
	int64_t every_ns; /* from one start to the next; 0 for never, or else above `lasts_ns` */
	int64_t lasts_ns;
	double jitter; /* the time between two freezes varies by up to this share */
};

struct timing_settings {
	int64_t latency_ns;	 /* the service time, apart from the transfer */
	int64_t sick_latency_ns; /* in its place while the drive is sick */
	int64_t tail_latency_ns; /* in its place for `tail_share` of the I/Os, if longer */
	double tail_share;
	double spread;		/* the service time varies evenly by up to this share */
	uint64_t channel_speed; /* bytes a second within one I/O; 0 for no transfer time */
	uint64_t channels;	/* I/Os served at once; 0 for no limit */
	uint64_t bandwidth;	/* bytes a second, shared by all I/O; 0 for no limit */
	uint64_t iops;		/* a cap, as on a cloud volume; 0 for none */
	int64_t sick_flush_ns;	/* what a flush takes while the drive is sick; otherwise nothing */
	bool sick_errors;	/* reads and writes then fail */
	bool sick_freezes;	/* it freezes only then */
	struct freeze_settings freeze;
	struct gc_settings gc; /* its seed serves the whole drive */
};

struct timed_io {
	uint64_t offset, bytes;
	bool write, sick;
};

struct freeze {
	struct random random;
	int64_t starts_ns;
};

struct timing {
	struct timing_settings settings;
	struct gc gc;
	struct freeze freeze; /* the first that had not ended at the last arrival */
	int64_t token_ns;     /* when the cap lets the next I/O start */
	int64_t bus_free_ns, channel_free_ns[TIMING_MAX_CHANNELS];
};

void timing_init(struct timing *timing, const struct timing_settings *settings, int64_t now_ns);

/*
 * What is random in it follows from the seed and the offset. Two runs that send the same reads
 * therefore meet the same slow ones, and can be compared on far fewer reads.
 */
int64_t timing_service_ns(const struct timing_settings *settings, struct timed_io io);

/* When to answer an I/O that arrives now. `now_ns` never goes back. */
int64_t timing_due_ns(struct timing *timing, struct timed_io io, int64_t now_ns);

/* A discard is answered at once, but holds up what follows it on the bus. */
void timing_discard(struct timing *timing, uint64_t bytes, int64_t now_ns);

#endif
