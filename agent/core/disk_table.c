#include "agent/core/disk_table.h"

#include <assert.h>
#include <stdlib.h>

void disk_table_init(struct disk_table *table)
{
	*table = (struct disk_table){PTHREAD_MUTEX_INITIALIZER};
}

void disk_table_add_stage(struct disk_table *table, struct stage *stage,
			  const struct stage_ops *ops, void *context)
{
	assert(table->stage_count < MAX_STAGES && table->count == 0);
	*stage = (struct stage){ops, context, table, table->stage_count};
	table->stages[table->stage_count++] = stage;
}

static void release(struct traced_disk *disk)
{
	if (--disk->references)
		return;
	for (size_t i = disk->table->stage_count; i-- > 0;) {
		if (disk->states[i] && disk->table->stages[i]->ops->release)
			disk->table->stages[i]->ops->release(disk->states[i]);
		free(disk->states[i]);
	}
	free(disk);
}

static int attach(const struct stage *stage, struct traced_disk *disk, struct error *err)
{
	size_t bytes = stage->ops->state_bytes;

	if (bytes && !(disk->states[stage->index] = calloc(1, bytes)))
		return fail_no_memory(err);
	return stage->ops->attach ? stage->ops->attach(stage->context, disk, err) : 0;
}

static void detach_and_release(struct traced_disk *disk, size_t attached)
{
	while (attached--) {
		const struct stage *stage = disk->table->stages[attached];

		if (stage->ops->detach)
			stage->ops->detach(stage->context, disk);
	}
	release(disk);
}

struct traced_disk *disk_table_add(struct disk_table *table, const struct disk *info,
				   struct error *err)
{
	if (table->count == COUNT_OF(table->disks)) {
		error_format(err, "over the limit of %zu disks", table->count);
		return NULL;
	}
	struct traced_disk *disk = malloc(sizeof(*disk));
	if (!disk) {
		(void)fail_no_memory(err);
		return NULL;
	}
	*disk = (struct traced_disk){*info, table, 1};
	for (size_t i = 0; i < table->stage_count; i++) {
		if (attach(table->stages[i], disk, err) < 0) {
			detach_and_release(disk, i);
			return NULL;
		}
	}
	pthread_mutex_lock(&table->lock);
	table->disks[table->count++] = disk;
	pthread_mutex_unlock(&table->lock);
	for (size_t i = 0; i < table->stage_count; i++)
		if (table->stages[i]->ops->added)
			table->stages[i]->ops->added(table->stages[i]->context);
	return disk;
}

void disk_table_remove(struct disk_table *table, struct traced_disk *disk)
{
	size_t kept = 0;

	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < table->count; i++)
		if (table->disks[i] != disk)
			table->disks[kept++] = table->disks[i];
	table->count = kept;
	pthread_mutex_unlock(&table->lock);
	detach_and_release(disk, table->stage_count);
}

void disk_view_open(struct disk_view *view, struct disk_table *table)
{
	pthread_mutex_lock(&table->lock);
	for (view->count = 0; view->count < table->count; view->count++) {
		view->disks[view->count] = table->disks[view->count];
		view->disks[view->count]->references++;
	}
	pthread_mutex_unlock(&table->lock);
}

void disk_view_close(struct disk_view *view)
{
	while (view->count)
		release(view->disks[--view->count]);
}

void disk_table_tick(struct disk_table *table)
{
	struct disk_view view;

	table->ticks++;
	disk_view_open(&view, table);
	for (size_t i = 0; i < table->stage_count; i++)
		if (table->stages[i]->ops->tick)
			table->stages[i]->ops->tick(table->stages[i]->context, &view, table->ticks);
	disk_view_close(&view);
}

void disk_table_take_ios(struct traced_disk *disk, const struct io *ios, size_t count)
{
	for (size_t i = 0; i < disk->table->stage_count; i++) {
		const struct stage *stage = disk->table->stages[i];

		if (stage->ops->take_ios)
			stage->ops->take_ios(stage->context, disk, ios, count);
	}
}

void disk_table_take_slice(struct traced_disk *disk, const struct slice *slice)
{
	for (size_t i = 0; i < disk->table->stage_count; i++) {
		const struct stage *stage = disk->table->stages[i];

		if (stage->ops->take_slice)
			stage->ops->take_slice(stage->context, disk, slice);
	}
}

bool disk_table_is_loading(struct disk_table *table)
{
	struct disk_view view;
	bool loading = false;

	disk_view_open(&view, table);
	for (size_t i = 0; i < table->stage_count; i++) {
		const struct stage *stage = table->stages[i];

		for (size_t j = 0; stage->ops->is_loading && j < view.count; j++)
			loading |= stage->ops->is_loading(stage->context, view.disks[j]);
	}
	disk_view_close(&view);
	return loading;
}

static json_object *describe_disk(struct traced_disk *disk, enum status_detail detail)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "name", disk->info.name);
	json_put_text(object, "id", disk->info.id.text);
	for (size_t i = 0; i < disk->table->stage_count; i++) {
		const struct stage *stage = disk->table->stages[i];

		if (stage->ops->describe_disk)
			stage->ops->describe_disk(stage->context, disk, object, detail);
	}
	return object;
}

void disk_table_describe(struct disk_table *table, json_object *status, enum status_detail detail)
{
	json_object *devices = json_object_new_array();
	struct disk_view view;

	json_object_object_add(status, "devices", devices);
	disk_view_open(&view, table);
	for (size_t i = 0; i < view.count; i++)
		json_object_array_add(devices, describe_disk(view.disks[i], detail));
	disk_view_close(&view);
	for (size_t i = 0; i < table->stage_count; i++)
		if (table->stages[i]->ops->describe_host)
			table->stages[i]->ops->describe_host(table->stages[i]->context, status,
							     detail);
}
