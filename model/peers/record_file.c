#include "model/peers/record_file.h"

#include "base/units.h"
#include "model/nn/safetensors.h"

#define FORMAT "blkcast-peers"
#define FORMAT_VERSION 1

static const struct {
	const char *name;
	size_t offset;
} figures[] = {
	{"evidence", offsetof(struct peer_record, evidence)},
	{"steps", offsetof(struct peer_record, steps)},
	{"log_ratio", offsetof(struct peer_record, log_ratio)},
	{"scatter", offsetof(struct peer_record, scatter)},
	{"load_variance", offsetof(struct peer_record, load_variance)},
	{"covariance", offsetof(struct peer_record, covariance)},
};

int peer_record_save(const struct peer_record *record, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_new(FORMAT, FORMAT_VERSION);

	safetensors_put(file, "slow", &(float){record->slow}, 1, 1);
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		safetensors_put(file, figures[i].name,
				(const float *)((const char *)record + figures[i].offset), 1, 1);
	int result = safetensors_save(file, path, err);
	safetensors_free(file);
	return result;
}

int peer_record_load(struct peer_record *record, const char *path, struct error *err)
{
	struct safetensors *file = safetensors_load(path, err);
	float slow = 0;
	bool failed = !file || safetensors_check_format(file, FORMAT, FORMAT_VERSION, err) < 0 ||
		      safetensors_get(file, "slow", &slow, 1, 1, err) < 0;

	for (size_t i = 0; !failed && i < COUNT_OF(figures); i++)
		failed = safetensors_get(file, figures[i].name,
					 (float *)((char *)record + figures[i].offset), 1, 1,
					 err) < 0;
	failed = failed || safetensors_verify(file, err) < 0;
	safetensors_free(file);
	record->slow = slow > 0;
	return failed ? fail_at(err, "%s", path) : 0;
}
