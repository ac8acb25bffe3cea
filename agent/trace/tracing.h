/*
 * The first stage: gives each disk a monitor on a tracer thread, and hands the other stages its
 * slices each tick and its ended I/Os once a second.
 */
#ifndef AGENT_TRACE_TRACING_H
#define AGENT_TRACE_TRACING_H

#include "agent/core/disk_table.h"
#include "agent/core/worker.h"
#include "agent/trace/tracer.h"
#include "model/trace/owner.h"

/*
 * The outbox is emptied once a second. So a disk of up to this many IOPS is kept whole, and a
 * busier one as an unbroken stretch of each second: its history spans seconds however fast it goes.
 */
#define TRACING_OUTBOX_IOS 8192
#define TRACING_BACKLOG_IOS 8192

struct tracing {
	struct stage stage;
	struct worker auditor; /* does all that waits for the helper; start and stop it */
	const struct helper *helper;
	struct tracer *tracer;
	struct readers *readers;
	struct ring_pool large_rings;
	bool lacks_rings;     /* the auditor's */
	int64_t next_trim_ns; /* likewise */
	struct io rows[TRACING_OUTBOX_IOS];
};

void tracing_init(struct tracing *tracing, struct disk_table *table, const struct helper *helper,
		  struct tracer *tracer, struct readers *readers);

/* After the last disk has gone. It is safe on one that is zeroed. */
void tracing_free(struct tracing *tracing);

struct monitor *tracing_monitor(const struct tracing *tracing, const struct traced_disk *disk);

/* For the owners of I/Os and slices. Any thread may look one up. */
struct owner_source tracing_owners(const struct tracing *tracing);

/* Counts the changes to a disk's paths. */
uint64_t tracing_routes(const struct tracing *tracing, const struct traced_disk *disk);

/* For the thread that adds and removes disks. */

/* Follows a disk to its present paths. */
int tracing_follow(struct tracing *tracing, struct traced_disk *disk, const struct disk *now,
		   struct error *err);

/* Tells the board which devices and filesystems lie on which disks, up to MAX_RINGS vanished ones
 * among them. */
void tracing_link_board(struct tracing *tracing, const struct board_entry *vanished, size_t count);

#endif
