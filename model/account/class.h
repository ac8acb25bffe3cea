/* The terms of the account: the class of an I/O, the load that it meets, and its price. */
#ifndef MODEL_ACCOUNT_CLASS_H
#define MODEL_ACCOUNT_CLASS_H

#include <math.h>

#include "base/units.h"
#include "model/trace/io.h"

/* Time is slow beyond so many times what was expected, and what the host itself may add. */
#define SLOW_RATIO 2.5
#define HOST_NOISE_NS 150e3 /* a processor that was idle takes about 100 us to wake */

#define MOST_OVER 30 /* times the limit: one freeze counts for no more in a mean over time */

static inline double slow_beyond_ns(double expected_ns)
{
	return SLOW_RATIO * expected_ns + HOST_NOISE_NS;
}

/* An I/O whose order is not known counts as random. */
enum io_kind {
	RANDOM_READ,
	SEQUENTIAL_READ,
	RANDOM_WRITE,
	SEQUENTIAL_WRITE,
	TRANSFER_KINDS,
	ANY_FLUSH = TRANSFER_KINDS,
	ANY_DISCARD,
	IO_KINDS
};

/* A class is a kind and a size: up to 8 KiB, 32 KiB and so on, and over 2 MiB. */
#define CLASS_SIZES 6
#define IO_CLASSES ((size_t)IO_KINDS * CLASS_SIZES)

static inline enum io_kind kind_of_io(const struct io *io)
{
	return (enum io_kind)(io_moves_data(io) ? 2 * io->op + (io->order == IO_SEQUENTIAL)
						: io->op - IO_FLUSH + ANY_FLUSH);
}

static inline enum io_op op_of_class(size_t class)
{
	size_t kind = class / CLASS_SIZES;

	return (enum io_op)(kind < TRANSFER_KINDS ? kind / 2 : kind - ANY_FLUSH + IO_FLUSH);
}

/*
 * A flush's bytes are those written since the last one. Its sizes are eight times as large, and the
 * first is for a flush with nothing to do, which many drives answer at once.
 */
static inline size_t class_of(enum io_kind kind, uint32_t bytes)
{
	size_t size = kind == ANY_FLUSH && bytes;

	for (uint32_t most = size ? 262144 : 8192; size < CLASS_SIZES - 1 && bytes > most;
	     most *= 4)
		size++;
	return (size_t)kind * CLASS_SIZES + size;
}

/* All that can make an I/O take longer on a healthy disk, as it stood at the I/O's issue. */
enum {
	MET_IOS,			      /* in flight, for each kind of transfer */
	MET_BYTES = MET_IOS + TRANSFER_KINDS, /* likewise */
	MET_FLUSHING_NS =
		MET_BYTES + TRANSFER_KINDS, /* of flushes and the largest discards in flight */
	MET_DISCARDING_NS, /* what is left of the last discards, which may have been acknowledged */
	MET_WRITTEN_BYTES, /* lately, and so perhaps still in the drive's buffer */
	MET_OWN_BYTES,
	MET_COUNT
};

/*
 * The least of the disk's time that an I/O, and a byte, has been seen to take up. It is the one
 * measure of work: a disk that does a second of it each second is doing all that it has ever shown.
 */
struct rates {
	float io_ns[IO_KINDS], byte_ns[IO_KINDS];
	float page_ns; /* a random read of 4 KiB, as the scale of the disk's speed */
};

/* What the cost model has learned, as the ledger needs it. */
struct prices {
	float service_ns[IO_CLASSES]; /* the typical time when the disk is quiet; 0 if not known */
	float bytes[IO_CLASSES];      /* the size for which that holds */
	struct rates rates;
};

static inline float prices_service_ns(const struct prices *prices, size_t class, float bytes)
{
	float known = prices->bytes[class];

	return prices->service_ns[class] * (bytes > known && known > 0 ? bytes / known : 1);
}

#endif
