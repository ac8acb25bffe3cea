/*
 * The owners that the probes have numbered. Only the probes write it, so a process or a cgroup that
 * is gone by the time the agent looks still has its name.
 */
#ifndef BPF_OWNERS_H
#define BPF_OWNERS_H

#include <linux/types.h>

/* A number is a place in the table, below a count of that place's uses which is never 0. */
#define OWNERS_PLACE_BITS 12
#define OWNERS_PLACES (1U << OWNERS_PLACE_BITS)
#define OWNERS_USES 0xffU

#define OWNERS_NAME_BYTES 16
#define OWNERS_PATH_BYTES 256

/* As enum owner_kind. */
enum { OWNERS_UNKNOWN, OWNERS_PROCESS, OWNERS_KERNEL, OWNERS_WRITEBACK };

struct owner_place {
	__u64 identity; /* a hash of the text, with the count of uses as its low byte */
	__u64 used_at;	/* the last I/O, in ticks of 67 ms */
};

struct owner_text {
	__u32 number; /* 0 while the rest is being written */
	__u16 kind;
	__u16 path_bytes;
	char name[OWNERS_NAME_BYTES];
	/* The cgroup's name and then its ancestors', each ending in a zero. The root's is empty. */
	char path[OWNERS_PATH_BYTES];
};

struct owner_table {
	struct owner_place places[OWNERS_PLACES];
	/* The last is never used. The verifier cannot tell that a write stays within one text. */
	struct owner_text texts[OWNERS_PLACES + 1];
};

#endif
