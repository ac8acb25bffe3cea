#include "bench/sim/trace_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/trace/encoder.h"

struct trace_file {
	struct output *output;
	struct trace_encoder encoder;
	int status;
	struct error err;
};

static struct owner find_owner(const void *context, uint32_t number)
{
	struct owner owner = {.kind = OWNER_PROCESS};

	snprintf(owner.name, sizeof(owner.name), "%u", number);
	return owner;
}

struct trace_file *trace_file_open(const char *path, struct error *err)
{
	struct trace_file *file = calloc(1, sizeof(*file));

	if (!file) {
		(void)fail_no_memory(err);
		return NULL;
	}
	file->output = output_open(path, OUTPUT_BY_NAME, err);
	if (!file->output) {
		free(file);
		return NULL;
	}
	file->encoder.owners.find = find_owner;
	file->status = output_write(file->output, TRACE_HEADER, strlen(TRACE_HEADER), &file->err);
	return file;
}

void trace_file_add(struct trace_file *file, const struct io *io)
{
	char row[TRACE_MAX_ROW_BYTES];

	if (file->status >= 0)
		file->status = output_write(file->output, row,
					    trace_encode(&file->encoder, io, row), &file->err);
}

int trace_file_close(struct trace_file *file, struct error *err)
{
	int status = file->status;

	if (status < 0) {
		*err = file->err;
		output_discard(file->output);
	} else {
		status = output_commit(file->output, err);
	}
	free(file);
	return status;
}
