#include "agent/learn/model_store.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"

static struct state_name file_for(const struct identity *identity, struct latency_task task)
{
	char kind[48];

	snprintf(kind, sizeof(kind), "r%zu-k%zu", task.history, task.run_length);
	return state_name_for(identity->text, kind);
}

struct latency_model *model_store_load(const struct state_dir *dir, const struct disk *disk,
				       struct latency_task task)
{
	struct state_name file = file_for(&disk->id, task);
	struct error err;

	/* A disk with the same serial number may have come or gone, and changed this one's
	 * identity. */
	if (!state_dir_has(dir, file.text))
		file = file_for(strcmp(disk->id.text, disk->claimed.text) == 0 ? &disk->placed
									       : &disk->claimed,
				task);
	if (!state_dir_has(dir, file.text))
		return NULL;
	struct latency_model *model = latency_model_load(state_dir_path(dir, file.text).text, &err);
	if (!model)
		state_dir_quarantine(dir, file.text, disk->name, &err);
	return model;
}

void model_store_save(const struct state_dir *dir, const struct disk *disk,
		      const struct latency_model *model)
{
	struct state_path path = state_dir_path(dir, file_for(&disk->id, model->task).text);
	struct error err;

	if (latency_model_save(model, path.text, &err) == 0)
		return;
	state_dir_fail(dir, &err);
	log_line("%s: the model will not survive a restart: %s", disk->name, err.text);
}
