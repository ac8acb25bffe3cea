/* One stall of one disk: when it was, who waited, and why. docs/stalls.md gives the method. */
#ifndef MODEL_STALL_STALL_H
#define MODEL_STALL_STALL_H

#include "model/account/cost.h"
#include "model/trace/owner.h"

/* By default, one I/O that is held this long, and ten times its usual, is a stall. */
#define STALL_LIMIT_NS (50 * NS_PER_MS)

/* The first four are a surge of that op, and have culprits. */
enum stall_cause {
	CAUSE_READS = IO_READ,
	CAUSE_WRITES = IO_WRITE,
	CAUSE_FLUSH = IO_FLUSH,
	CAUSE_DISCARDS = IO_DISCARD,
	CAUSE_LIMIT,   /* no one surged, but the load was more than the disk can or may do */
	CAUSE_ERRORS,  /* I/O failed */
	CAUSE_RESET,   /* the controller reset, or a path failed over */
	CAUSE_DEVICE,  /* nothing on this host explains it */
	CAUSE_UNCLEAR, /* the load may explain it, and its `culprits` are only suspects */
	STALL_CAUSES
};

const char *stall_cause_name(enum stall_cause cause);

/* Issued, each second. */
struct stall_load {
	double ios, bytes;
};

struct stall_victim {
	struct owner owner;
	uint32_t pid; /* of its process that lost most; 0 if not known */
	uint64_t delayed;
	int64_t lost_ns;
};

struct stall_culprit {
	struct owner owner;
	uint32_t pid; /* of its process that did most; 0 if not known */
	enum io_op op;
	struct stall_load load, usual; /* of that op */
	int64_t lead_ns;	       /* how long before the stall its surge began */
};

#define STALL_VICTIMS 8
#define STALL_CULPRITS 4

/* Times are on the clock of the I/Os. */
struct stall {
	int64_t start_ns; /* it stays the same from when the stall opens */
	int64_t end_ns;	  /* while it is open, so far */
	bool open;
	bool has_gap; /* events were lost, so the sums are too low */

	/* Of the victims' I/O. A culprit's surge waiting behind itself is not counted. */
	uint64_t delayed;   /* I/Os that were late */
	int64_t lost_ns;    /* what those took beyond their typical times, summed */
	int64_t worst_ns;   /* the longest of them, even if it has not ended */
	struct parts parts; /* of the time that they took */
	uint64_t failed;    /* anyone's */
	int64_t frozen_ns;  /* the time in which I/O waited and none ended */

	enum stall_cause cause;
	struct stall_load load[IO_DISCARD + 1], usual[IO_DISCARD + 1]; /* the whole disk's */

	/* The weightiest come first. */
	size_t victim_count, culprit_count;
	struct stall_victim victims[STALL_VICTIMS];
	struct stall_culprit culprits[STALL_CULPRITS];
};

struct stall_text {
	char text[256];
};

/* "writes: backup.service (tar), 1.9 GB/s, 40x its usual" */
struct stall_text stall_explanation(const struct stall *stall);

/* The first victim and its late I/Os, and how many more there are: "postgresql, 9,112 +2". */
struct stall_text stall_delayed(const struct stall *stall);

#endif
