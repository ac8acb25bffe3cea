/*
 * When the emulated drive answers each I/O. It reads no clock: time is an argument.
 *
 * An I/O waits for the first free channel and holds it for its service time. No channel makes
 * progress during a freeze. The delays of the shared bus and of garbage collection come on top.
 * A flush or a discard that takes time has the drive to itself, as on SATA.
 */
#ifndef BENCH_EMUSSD_TIMING_H
#define BENCH_EMUSSD_TIMING_H

#include <stdbool.h>

#include "bench/emussd/gc.h"

#define TIMING_MAX_CHANNELS 256
#define TIMING_DISCARD_SPEEDUP 64 /* over a transfer, for a discard that is answered at once */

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
	uint64_t discard_speed; /* bytes a second; 0 to answer a discard at once */
	int64_t flush_ns;
	int64_t sick_flush_ns; /* added to that while the drive is sick, holding up nothing */
	bool sick_errors;      /* reads and writes then fail */
	bool sick_freezes;     /* it freezes only then */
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

struct fault {
	enum { FAULT_FREEZE, FAULT_SLOW, FAULT_FAIL } kind;
	int64_t lasts_ns;
	int64_t latency_ns; /* when slow, what is added to the service time */
	double share;	    /* when failing, of the reads and writes */
};

struct timing {
	struct timing_settings settings;
	struct gc gc;
	struct freeze freeze;	 /* the first that had not ended at the last arrival */
	int64_t token_ns;	 /* when the cap lets the next I/O start */
	int64_t closed_until_ns; /* no I/O starts before then */
	int64_t slow_until_ns, slow_ns, failing_until_ns;
	double failing_share;
	struct random failures;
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

/* Whether a read or write that arrives now fails. */
bool timing_fails(struct timing *timing, bool sick, int64_t now_ns);

int64_t timing_flush_due_ns(struct timing *timing, bool sick, int64_t now_ns);

/* Without a discard speed it is due at once, but holds up what follows it on the bus. */
int64_t timing_discard_due_ns(struct timing *timing, uint64_t bytes, int64_t now_ns);

/* Returns how much later than planned the I/Os that have arrived are now due. */
int64_t timing_start_fault(struct timing *timing, struct fault fault, int64_t now_ns);

#endif
