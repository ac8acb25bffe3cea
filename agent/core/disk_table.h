/* The disks that the agent traces, shared by all its threads but the tracer. */
#ifndef AGENT_CORE_DISK_TABLE_H
#define AGENT_CORE_DISK_TABLE_H

#include <pthread.h>
#include <stdatomic.h>

#include "agent/core/stage.h"
#include "agent/disk/inventory.h"
#include "bpf/event.h"

#define MAX_STAGES 16

struct traced_disk {
	struct disk info; /* as it was when added */
	const struct disk_table *table;
	atomic_uint references;
	void *states[MAX_STAGES];
};

struct disk_table {
	pthread_mutex_t lock; /* for the disks */
	struct traced_disk *disks[MAX_RINGS];
	size_t count;

	const struct stage *stages[MAX_STAGES];
	size_t stage_count;
	uint64_t ticks;
};

void disk_table_init(struct disk_table *table);

/* Fills in `stage`, which must outlive the disks. Add every stage before the first disk. */
void disk_table_add_stage(struct disk_table *table, struct stage *stage,
			  const struct stage_ops *ops, void *context);

static inline void *stage_state(const struct stage *stage, const struct traced_disk *disk)
{
	return disk->states[stage->index];
}

/* Only one thread adds and removes, and that thread may read `disks` without the lock. */
struct traced_disk *disk_table_add(struct disk_table *table, const struct disk *info,
				   struct error *err);
void disk_table_remove(struct disk_table *table, struct traced_disk *disk);

/* The disks as of one moment. Each stays valid, though perhaps removed, until the view closes. */
struct disk_view {
	struct traced_disk *disks[MAX_RINGS];
	size_t count;
};

void disk_view_open(struct disk_view *view, struct disk_table *table);
void disk_view_close(struct disk_view *view);

/* Each passes the call on to every stage; see struct stage_ops. */
void disk_table_tick(struct disk_table *table);
void disk_table_take_ios(struct traced_disk *disk, const struct io *ios, size_t count);
void disk_table_take_slice(struct traced_disk *disk, const struct slice *slice);
bool disk_table_is_loading(struct disk_table *table);
void disk_table_describe(struct disk_table *table, json_object *status, enum status_detail detail);

#endif
