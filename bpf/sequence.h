/*
 * Whether a read or write is sequential: whether it starts exactly where a recent one of the same
 * op ended. The probes and the reader of blkparse's text share this, so that they agree.
 */
#ifndef BPF_SEQUENCE_H
#define BPF_SEQUENCE_H

#include <linux/types.h>

#define SEQUENCE_RECENT_BITS 8
#define SEQUENCE_STREAM_BITS 7
#define SEQUENCE_MARK_BITS 16
#define SECTORS_A_MIB_BITS 11

/*
 * Marks of where one disk's I/Os ended. Zero it to start. CPUs share it with no lock, since a race
 * only loses a mark.
 */
struct sequence {
	/* Every I/O's, so each lasts for a few hundred I/Os. */
	__u16 recent[1 << SEQUENCE_RECENT_BITS];
	/*
	 * Only sequential I/Os', which random ones therefore cannot push out. A stream keeps its
	 * place for a MiB, so a fast one does not soon push out the slow ones either.
	 */
	__u16 streams[1 << SEQUENCE_STREAM_BITS];
};

/* One product would spread a stream so evenly that it wiped a table in a single pass. */
static inline __u64 sequence_hash(__u64 place, __u32 op, int bits)
{
	const __u64 golden = 0x9e3779b97f4a7c15ULL;
	__u64 product = (2 * place + op) * golden;

	return (product ^ product >> 32) * golden >> (64 - bits);
}

/* Never 0, and made of other bits than those that choose its place. */
static inline __u16 sequence_mark(__u64 sector, __u32 op)
{
	return (__u16)(sequence_hash(sector, op, SEQUENCE_RECENT_BITS + SEQUENCE_MARK_BITS) | 1);
}

static inline __u16 *sequence_recent(struct sequence *sequence, __u64 sector, __u32 op)
{
	return &sequence->recent[sequence_hash(sector, op, SEQUENCE_RECENT_BITS)];
}

static inline __u16 *sequence_stream(struct sequence *sequence, __u64 sector, __u32 op)
{
	return &sequence->streams[sequence_hash(sector >> SECTORS_A_MIB_BITS, op,
						SEQUENCE_STREAM_BITS)];
}

/* Notes a read (`op` 0) or a write (1), and returns whether it is sequential. */
static inline _Bool sequence_add(struct sequence *sequence, __u32 op, __u64 sector, __u64 sectors)
{
	__u64 end = sector + sectors;
	__u16 mark = sequence_mark(sector, op);
	_Bool sequential = *sequence_stream(sequence, sector, op) == mark ||
			   *sequence_recent(sequence, sector, op) == mark;

	*sequence_recent(sequence, end, op) = sequence_mark(end, op);
	if (sequential)
		*sequence_stream(sequence, end, op) = sequence_mark(end, op);
	return sequential;
}

#endif
