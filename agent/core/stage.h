/*
 * A stage of the flow, such as tracing, learning or SMART. It keeps its own state for each disk,
 * and the disk table calls it as disks come and go. To add a stage, write its folder and create it
 * in agent/agent.c.
 */
#ifndef AGENT_CORE_STAGE_H
#define AGENT_CORE_STAGE_H

#include "base/error.h"
#include "base/json.h"
#include "base/units.h"
#include "model/trace/io.h"

#define STAGE_TICK_NS (250 * NS_PER_MS)
#define STAGE_TICKS_A_SECOND 4

struct disk_table;
struct disk_view;
struct slice;
struct traced_disk;

enum status_detail {
	STATUS_BRIEF,	/* for `status` */
	STATUS_FIGURES, /* for the metrics: also histograms, totals and SMART values, but no process
			 */
	STATUS_PROCESSES, /* for `top`: all that either has. Only on the main thread */
};

/* Every call is optional, and gets the stage's context. Earlier stages are called first. */
struct stage_ops {
	size_t state_bytes; /* allocated and zeroed for each disk; see stage_state */

	/* On the thread that adds and removes disks. No other thread sees a disk until `added`. */
	int (*attach)(void *context, struct traced_disk *disk, struct error *err);
	void (*added)(void *context);
	void (*detach)(void *context, struct traced_disk *disk);

	/* On whichever thread lets go of the disk last. It may come without an attach. */
	void (*release)(void *state);

	/* On the main thread, which must not wait on a disk. */
	void (*tick)(void *context, const struct disk_view *view, uint64_t ticks);
	/* Once a second, with the I/Os that have ended since, or an unbroken stretch of them. */
	void (*take_ios)(void *context, struct traced_disk *disk, const struct io *ios,
			 size_t count);
	/* Sums of all the disk's I/O, a twentieth of a second each, whatever the time scale. */
	void (*take_slice)(void *context, struct traced_disk *disk, const struct slice *slice);
	/* Whether it is still reading what it stored of the disk. The start waits a little. */
	bool (*is_loading)(void *context, struct traced_disk *disk);

	/* On any thread: add to the status of a disk, or of the host. */
	void (*describe_disk)(void *context, struct traced_disk *disk, json_object *object,
			      enum status_detail detail);
	void (*describe_host)(void *context, json_object *object, enum status_detail detail);
};

struct stage {
	const struct stage_ops *ops;
	void *context;
	struct disk_table *table;
	size_t index;
};

#endif
