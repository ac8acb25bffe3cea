/* What the probes and user space share: the event record and the table of traced disks. */
#ifndef BPF_EVENT_H
#define BPF_EVENT_H

#include <linux/types.h>

enum event_kind {
	EVENT_ISSUE,
	EVENT_PARTIAL,	/* some of the bytes are done */
	EVENT_COMPLETE, /* all that were left are */
	EVENT_REQUEUE,
	EVENT_FREE, /* the request is no more, as an audit or the end of a flush sequence shows */
};

/* Numbered as enum io_order is. */
enum event_order { EVENT_ORDER_UNKNOWN, EVENT_RANDOM, EVENT_SEQUENTIAL };

#define EVENT_PID_BITS 22 /* the kernel's PID_MAX_LIMIT */
#define EVENT_MAX_TID ((1U << EVENT_PID_BITS) - 1)
#define EVENT_OWNER_BITS 20
#define EVENT_WAIT_IN_MS (1U << 20)

struct event {
	__u64 time_ns; /* CLOCK_MONOTONIC */
	__u64 request; /* its address, scrambled but still even: unique while it is in flight */
	__u32 bytes;
	__u32 tid : EVENT_PID_BITS;
	__u32 op : 2; /* enum io_op, whose numbers are the kernel's */
	__u32 kind : 3;
	__u32 failed : 1;
	__u32 after_loss : 1; /* the ring had no room for an earlier event */
	__u32 order : 2;
	__u32 : 1;

	/* Only an issue has these, `tid` and `order`. */
	__u64 pid : EVENT_PID_BITS;
	__u64 owner : EVENT_OWNER_BITS; /* see bpf/owners.h */
	__u64 wait : 21;		/* since its submission; see event_pack_wait */
};

/* Microseconds up to about a second, and then milliseconds up to 17 minutes. */
static inline __u32 event_pack_wait(__u64 wait_ns)
{
	__u64 us = wait_ns / 1000;

	if (us < EVENT_WAIT_IN_MS)
		return (__u32)us;
	return EVENT_WAIT_IN_MS |
	       (us / 1000 < EVENT_WAIT_IN_MS ? (__u32)(us / 1000) : EVENT_WAIT_IN_MS - 1);
}

static inline __u32 event_wait_us(const struct event *event)
{
	__u32 wait = event->wait;

	return wait < EVENT_WAIT_IN_MS ? wait : (wait - EVENT_WAIT_IN_MS) * 1000;
}

#define MAX_RINGS 1024

/*
 * Disks are known by diskseq, because a hidden NVMe path has no device number. A disk's slot is
 * among the few that follow its diskseq in the table, so finding it takes loads and no helper call.
 */
#define SLOT_COUNT 4096
#define SLOT_SEARCH 8

/* A slot is one word, 0 when free, so that no probe can pair a disk with another disk's ring. */
static inline __u64 slot_of(__u64 diskseq, __u32 ring)
{
	return diskseq * MAX_RINGS + ring;
}

static inline __u64 slot_diskseq(__u64 slot)
{
	return slot / MAX_RINGS;
}

static inline __u32 slot_ring(__u64 slot)
{
	return slot % MAX_RINGS;
}

#endif
