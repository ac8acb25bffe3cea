#include "agent/learn/store.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/log.h"
#include "base/quarantine.h"

#define READABLE_BYTES 100

struct file_name {
	char text[NAME_MAX + 1];
};

/* The identity is a drive's own text, so only its harmless bytes are shown. The hash covers all. */
static struct file_name name_for(const struct identity *identity, const char *kind)
{
	const char *id = identity->text;
	char readable[READABLE_BYTES + 1] = "";
	struct file_name name;

	for (size_t i = 0; id[i] && i < READABLE_BYTES; i++)
		readable[i] = isalnum((unsigned char)id[i]) ? id[i] : '_';
	snprintf(name.text, sizeof(name.text), "%s-%08lx-%s.safetensors", readable,
		 crc32_z(0, (const Bytef *)id, strlen(id)), kind);
	return name;
}

static struct file_name model_name(const struct identity *identity, struct latency_task task)
{
	char kind[48];

	snprintf(kind, sizeof(kind), "r%zu-k%zu", task.history, task.run_length);
	return name_for(identity, kind);
}

static bool is_absent(const char *name)
{
	return access(name, F_OK) < 0 && errno == ENOENT;
}

static void give_up_on(const struct disk *disk, const char *name, const struct error *why)
{
	char aside[ASIDE_BYTES];

	if (set_aside(name, aside) == 0)
		log_line("%s: cannot use the stored %s; kept it as %s, and learning afresh",
			 disk->name, why->text, aside);
	else
		log_line("%s: cannot use the stored %s, nor set it aside: %m", disk->name,
			 why->text);
}

struct latency_model *store_load(const struct disk *disk, struct latency_task task)
{
	struct file_name name = model_name(&disk->id, task);
	struct error err;

	/*
	 * A twin may have come or gone since. Its model is a fair start, and has to keep its place.
	 */
	if (is_absent(name.text))
		name = model_name(strcmp(disk->id.text, disk->claimed.text) == 0 ? &disk->placed
										 : &disk->claimed,
				  task);
	if (is_absent(name.text))
		return NULL;
	struct latency_model *model = latency_model_load(name.text, &err);
	if (!model)
		give_up_on(disk, name.text, &err);
	return model;
}

void store_save(const struct disk *disk, const struct latency_model *model)
{
	struct error err;

	if (latency_model_save(model, model_name(&disk->id, model->task).text, &err) < 0)
		log_line("%s: the model will not survive a restart: %s", disk->name, err.text);
}

bool store_load_baseline(const struct disk *disk, struct baseline *usual, bool *event_open)
{
	struct file_name name = name_for(&disk->id, "baseline");
	struct error err;

	if (is_absent(name.text))
		return false;
	if (baseline_load(usual, event_open, name.text, &err) == 0)
		return true;
	give_up_on(disk, name.text, &err);
	return false;
}

void store_save_baseline(const struct disk *disk, const struct baseline *usual, bool event_open)
{
	struct error err;

	if (baseline_save(usual, event_open, name_for(&disk->id, "baseline").text, &err) < 0)
		log_line("%s: the baseline will not survive a restart: %s", disk->name, err.text);
}
