/*
 * The board: the file in the run directory through which the agent publishes what it knows of each
 * disk. It keeps its inode across restarts and never shrinks. Reports are written in turn to two
 * places, and all that a reader uses is checked afterwards against a number. So a writer that dies
 * at any point leaves nothing that a reader could misread or would wait for.
 */
#ifndef CLIENT_BOARD_H
#define CLIENT_BOARD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/sysmacros.h>

#include "client/estimate.h"

#define BOARD_NAME "board"
#define BOARD_FORMAT UINT64_C(0x02747361636b6c62) /* "blkcast" and the version, 2 */
#define BOARD_SLOTS 1024
#define BOARD_UNTRACED BOARD_SLOTS	 /* in a link: a disk that has no slot */
#define BOARD_VANISHED (BOARD_SLOTS + 1) /* and one that dropped off the bus while in use */
#define BOARD_LINK_BITS 14
#define BOARD_LINKS (1 << BOARD_LINK_BITS)

/* Three missed heartbeats. Even an idle disk's report is renewed at each. */
#define BOARD_HEARTBEAT_NS INT64_C(250000000)
#define BOARD_STALE_NS (3 * BOARD_HEARTBEAT_NS)

/*
 * The agent's socket, beside the board. It answers this request with `counters_id`, as 16
 * hexadecimal digits, and a descriptor that maps a struct disk_counters for each slot.
 */
#define CONTROL_SOCKET "agent.sock"
#define COUNTERS_REQUEST "counters"
#define COUNTERS_BYTES (BOARD_SLOTS * sizeof(struct disk_counters))

struct board_report {
	int64_t time_ns; /* CLOCK_MONOTONIC */
	int64_t threshold_ns;
	uint8_t state; /* enum blkcast_state */
	uint8_t lasting, unresponsive;

	uint8_t has_snapshot; /* without it, only the snapshot's usual latencies and excess hold */
	uint8_t read_class;   /* the commonest size of read */
	float slow_ns;	      /* for such a read */
	uint64_t reads_seen;  /* that the estimate rests on */
	uint64_t counters_id; /* of the counters that the snapshot's totals are from; 0 for none */
	uint64_t head_id;     /* of the head that its `hidden` is for; 0 for none */
	struct snapshot snapshot;
};

/* A disk that does not answer is expected to take the kernel's usual time-out for a command. */
#define BOARD_UNRESPONSIVE_NS 3e10F

static inline bool board_is_avoided(const struct board_report *report)
{
	return report->lasting || report->unresponsive;
}

/*
 * Raises an estimate, or 0 for none, to what is known against the disk. Estimates fade while a disk
 * gets no reads, but a lastingly slow one is held to what its last reads took, and at least loses
 * its whole share. Their queue is no excuse, since a slow disk makes its own. `usual_ns` and
 * `slow_ns` are for the size of read in question.
 */
static inline float board_expected_ns(const struct board_report *report, float usual_ns,
				      float slow_ns, float estimate_ns)
{
	if (!board_is_avoided(report))
		return estimate_ns;
	float lately_ns = usual_ns + report->snapshot.over_usual_ns;
	float least_ns =
		report->unresponsive ? BOARD_UNRESPONSIVE_NS : 2 * slow_ns + ESTIMATE_MARGIN_NS;

	least_ns = lately_ns > least_ns ? lately_ns : least_ns;
	return estimate_ns > least_ns ? estimate_ns : least_ns;
}

struct board_slot {
	/* Report n is at n % 2. The first is the newest whole one, and the second the newest begun.
	 */
	_Alignas(64) _Atomic uint64_t published, begun;
	_Atomic uint64_t head_id; /* 0 while the head is being written */
	_Alignas(64) struct board_report reports[2];
	_Alignas(64) struct head head;
};

struct board {
	_Atomic uint64_t format;
	_Atomic uint64_t generation;  /* odd while `links` is changing */
	_Atomic int64_t heartbeat_ns; /* CLOCK_MONOTONIC; 0 once the agent has stopped */
	_Atomic uint64_t counters_id; /* new for each run of the agent; 0 if it shares none */

	/*
	 * From a device number to the disks beneath it, by open addressing: a link is the number in
	 * its upper half and a slot in its lower, and 0 ends a search.
	 */
	_Alignas(64) _Atomic uint64_t links[BOARD_LINKS];
	struct board_slot slots[BOARD_SLOTS]; /* those never used are a hole in the file */
};

/* For a slot's one writer. */
static inline void board_put_report(struct board_slot *slot, const struct board_report *report)
{
	uint64_t number = atomic_load_explicit(&slot->published, memory_order_relaxed) + 1;

	atomic_store_explicit(&slot->begun, number, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	slot->reports[number % 2] = *report;
	atomic_store_explicit(&slot->published, number, memory_order_release);
}

/* `id` is one that the slot has never had. */
static inline void board_put_head(struct board_slot *slot, const struct head *head, uint64_t id)
{
	atomic_store_explicit(&slot->head_id, 0, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	slot->head = *head;
	atomic_store_explicit(&slot->head_id, id, memory_order_release);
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
