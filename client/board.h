/*
 * The board: the file in the run directory through which the agent publishes verdicts. It keeps its
 * inode across restarts and never shrinks. Each verdict is one word, and the device table has a
 * generation number, so a writer that dies at any point leaves nothing that a reader could misread
 * or would wait for.
 */
#ifndef CLIENT_BOARD_H
#define CLIENT_BOARD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/sysmacros.h>

#define BOARD_NAME "board"
#define BOARD_FORMAT UINT64_C(0x01747361636b6c62) /* "blkcast" and the version, 1 */
#define BOARD_SLOTS 1024
#define BOARD_LINK_BITS 14
#define BOARD_LINKS (1 << BOARD_LINK_BITS)

/* Three missed heartbeats. Even an idle disk's verdict is renewed at each. */
#define BOARD_HEARTBEAT_NS INT64_C(250000000)
#define BOARD_STALE_NS (3 * BOARD_HEARTBEAT_NS)

#define BOARD_FULL_SHARE 128

struct board_slot {
	_Alignas(64) _Atomic uint64_t verdict; /* see board_pack */
	_Atomic int64_t threshold_ns;
};

struct board {
	_Atomic uint64_t format;
	_Atomic uint64_t generation;  /* odd while `links` is changing */
	_Atomic int64_t heartbeat_ns; /* CLOCK_MONOTONIC; 0 once the agent has stopped */
	struct board_slot slots[BOARD_SLOTS];

	/*
	 * From a device number to the disks beneath it, by open addressing: a link is the number in
	 * its upper half and a slot in its lower, and 0 ends a search.
	 */
	_Atomic uint64_t links[BOARD_LINKS];
};

struct board_verdict {
	uint64_t time_us; /* wraps after twelve days, which the heartbeat does not */
	unsigned state;	  /* enum blkcast_state */
	unsigned share;	  /* of its usual reads that the disk should get, out of BOARD_FULL_SHARE */
	unsigned wait;	  /* the latency that it shows now: log2 of nanoseconds, in quarters */
	bool lasting;
};

#define BOARD_TIME_MASK ((UINT64_C(1) << 40) - 1)

static inline uint64_t board_pack(struct board_verdict verdict)
{
	return (verdict.time_us & BOARD_TIME_MASK) | (uint64_t)verdict.state << 40 |
	       (uint64_t)verdict.lasting << 42 | (uint64_t)verdict.share << 48 |
	       (uint64_t)verdict.wait << 56;
}

static inline struct board_verdict board_unpack(uint64_t word)
{
	return (struct board_verdict){word & BOARD_TIME_MASK, word >> 40 & 3, word >> 48 & 255,
				      (unsigned)(word >> 56), word >> 42 & 1};
}

/* As the kernel packs it. Device numbers are the same in every namespace. */
static inline uint32_t board_device(uint64_t device)
{
	return major(device) << 20 | minor(device);
}

static inline uint32_t board_first_link(uint32_t device)
{
	return device * 2654435761U >> (32 - BOARD_LINK_BITS);
}

#endif
