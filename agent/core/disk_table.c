#include "agent/core/disk_table.h"

#include <stdlib.h>

static const struct monitor_limits limits = {.backlog = FLEET_BACKLOG_IOS,
					     .outbox = FLEET_OUTBOX_IOS};

void fleet_init(struct fleet *fleet, const struct helper *helper, struct tracer *tracer,
		struct board_file *board, struct events *events)
{
	*fleet = (struct fleet){helper, tracer, board, events, PTHREAD_MUTEX_INITIALIZER};
}

static void release(struct watched *watched)
{
	if (--watched->references)
		return;
	monitor_free(watched->monitor);
	history_free(&watched->history);
	latency_model_free(watched->model);
	free(watched);
}

struct watched *fleet_add(struct fleet *fleet, const struct disk *disk, struct error *err)
{
	struct watched *watched = calloc(1, sizeof(*watched));

	if (!watched) {
		(void)fail_no_memory(err);
		return NULL;
	}
	watched->disk = *disk;
	watched->references = 1;
	slowness_init(&watched->slowness, &watched->disk, fleet->events);
	watched->completed_when_measured = UINT64_MAX;
	if (history_init(&watched->history))
		watched->monitor =
			monitor_new(fleet->helper, fleet->board, &disk->paths, limits, err);
	else
		(void)fail_no_memory(err);
	if (!watched->monitor) {
		release(watched);
		return NULL;
	}
	/* There is room, since each monitor holds one of the MAX_RINGS rings. */
	tracer_add(fleet->tracer, watched->monitor);
	pthread_mutex_lock(&fleet->lock);
	fleet->disks[fleet->count++] = watched;
	pthread_mutex_unlock(&fleet->lock);
	return watched;
}

void fleet_remove(struct fleet *fleet, struct watched *watched)
{
	size_t kept = 0;

	pthread_mutex_lock(&fleet->lock);
	for (size_t i = 0; i < fleet->count; i++)
		if (fleet->disks[i] != watched)
			fleet->disks[kept++] = fleet->disks[i];
	fleet->count = kept;
	pthread_mutex_unlock(&fleet->lock);
	tracer_remove(fleet->tracer, watched->monitor);
	release(watched);
}

void fleet_open_view(struct fleet *fleet, struct fleet_view *view)
{
	pthread_mutex_lock(&fleet->lock);
	for (view->count = 0; view->count < fleet->count; view->count++) {
		view->disks[view->count] = fleet->disks[view->count];
		view->disks[view->count]->references++;
	}
	pthread_mutex_unlock(&fleet->lock);
}

void fleet_close_view(struct fleet_view *view)
{
	while (view->count)
		release(view->disks[--view->count]);
}
