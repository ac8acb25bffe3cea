#include "agent/hotplug/vanished.h"

#include <stdlib.h>
#include <string.h>

void vanished_init(struct vanished_list *list, struct events *events)
{
	*list = (struct vanished_list){PTHREAD_MUTEX_INITIALIZER, events};
}

static void drop(struct vanished_list *list, size_t index)
{
	pthread_mutex_lock(&list->lock);
	free(list->disks[index]);
	for (list->count--; index < list->count; index++)
		list->disks[index] = list->disks[index + 1];
	pthread_mutex_unlock(&list->lock);
}

void vanished_free(struct vanished_list *list)
{
	while (list->count)
		drop(list, list->count - 1);
}

json_object *mount_points_json(const struct mount_points *mounts)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < mounts->count; i++)
		json_object_array_add(array, json_object_new_string(mounts->points[i]));
	return array;
}

void vanished_add(struct vanished_list *list, const struct disk *disk,
		  const struct disk_usage *usage, const char *why, int64_t now_ns)
{
	json_object *event =
		event_new(why ? "disk_vanished" : "disk_detached", disk->name, disk->id.text);
	struct vanished_disk *entry = why ? malloc(sizeof(*entry)) : NULL;

	if (entry) {
		*entry = (struct vanished_disk){disk->id, disk->placed, disk->diskseq,
						*usage,	  why,		.in_use_ns = now_ns};
		snprintf(entry->time, sizeof(entry->time), "%s", json_text_at(event, "/time"));
		if (list->count == VANISHED_MOST)
			drop(list, 0);
		pthread_mutex_lock(&list->lock);
		list->disks[list->count++] = entry;
		pthread_mutex_unlock(&list->lock);
	}
	if (why) {
		json_put_text(event, "why", why);
		json_object_object_add(event, "mounts", mount_points_json(&usage->mounts));
	}
	events_add(list->events, event);
}

/* A disk with the same serial number may have come or gone meanwhile, which changes its `id`. */
static bool is_same(const struct vanished_disk *gone, const struct disk *disk)
{
	return strcmp(gone->id.text, disk->id.text) == 0 ||
	       strcmp(gone->placed.text, disk->placed.text) == 0;
}

void vanished_note_return(struct vanished_list *list, const struct disk *disk)
{
	for (size_t i = list->count; i-- > 0;) {
		if (!is_same(list->disks[i], disk))
			continue;
		json_object *event = event_new("disk_returned", disk->name, disk->id.text);

		json_put_text(event, "old_name", list->disks[i]->usage.name);
		drop(list, i);
		events_add(list->events, event);
	}
}

bool vanished_expire(struct vanished_list *list, int64_t now_ns)
{
	size_t before = list->count;

	for (size_t i = list->count; i-- > 0;)
		if (now_ns - list->disks[i]->in_use_ns >= VANISHED_KEPT_NS)
			drop(list, i);
	return list->count < before;
}

json_object *vanished_json(struct vanished_list *list)
{
	json_object *array = json_object_new_array();

	pthread_mutex_lock(&list->lock);
	for (size_t i = 0; i < list->count; i++) {
		const struct vanished_disk *disk = list->disks[i];
		json_object *object = json_object_new_object();

		json_put_text(object, "name", disk->usage.name);
		json_put_text(object, "id", disk->id.text);
		json_object_object_add(object, "mounts", mount_points_json(&disk->usage.mounts));
		json_put_text(object, "time", disk->time);
		json_put_text(object, "why", disk->why);
		json_object_array_add(array, object);
	}
	pthread_mutex_unlock(&list->lock);
	return array;
}
