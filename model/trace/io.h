/* One block request, as a row of a trace and as the live tracer hands it on. */
#ifndef MODEL_TRACE_IO_H
#define MODEL_TRACE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* IO_DISCARD stands for everything else that moves no data: zeroing, erasing, zone commands. */
enum io_op { IO_READ, IO_WRITE, IO_FLUSH, IO_DISCARD };

/* For all but IO_OK, `latency_ns` is only how long the request was seen in flight. */
enum io_outcome {
	IO_OK,
	IO_ERROR,
	IO_FAILOVER,   /* taken back, to be sent down another path */
	IO_LOST,       /* its completion was not seen */
	IO_UNFINISHED, /* still in flight when it had to be written down */
};

/* A read or write is sequential if it starts where a recent one of the same op ended. */
enum io_order { IO_ORDER_UNKNOWN, IO_RANDOM, IO_SEQUENTIAL };

#define IO_SPACE_FULL 10000
#define IO_SPACE_UNKNOWN UINT16_MAX

struct io {
	int64_t issue_ns, latency_ns;
	uint32_t bytes;
	uint32_t tid;	  /* the submitter; 0 if unknown */
	uint32_t pid;	  /* the submitter's process; 0 if unknown */
	uint32_t owner;	  /* whose I/O it is, as a number in a table of owners; 0 if unknown */
	uint32_t wait_us; /* from its submission until `issue_ns`: for a tag, say */
	uint32_t lost;	  /* events missed since the row before, which breaks the sequence */
	uint16_t threads; /* active on the disk at issue, this one included */
	uint16_t space;	  /* used, out of IO_SPACE_FULL */
	uint8_t op, outcome;
	uint8_t order; /* enum io_order */
};

struct owner_list;

/* I/Os in issue order. A stretch of one trace is also a trace. */
struct trace {
	struct io *ios;
	size_t count;
	int64_t wall_ns;	   /* the Unix time at which `issue_ns` is 0; 0 if not known */
	struct owner_list *owners; /* see trace_owners; NULL if its file names none */
};

static inline const char *io_op_name(enum io_op op)
{
	static const char *const names[] = {"read", "write", "flush", "discard"};

	return names[op];
}

/* Reads and writes are labelled and forecast. The rest only count as load. */
static inline bool io_moves_data(const struct io *io)
{
	return io->op <= IO_WRITE;
}

/* All the time that its submitter waited for it. */
static inline int64_t io_time_ns(const struct io *io)
{
	return io->latency_ns + (int64_t)io->wait_us * 1000;
}

#endif
