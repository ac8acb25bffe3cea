#include "bench/sim/batch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "bench/sim/draw.h"

#define FINAL_SEED 1000000
#define MAX_CASES 10000

struct queue {
	size_t count;
	batch_case_fn *run;
	void *context;
	atomic_size_t next;
};

void batch_options(struct batch *batch, uint64_t cases, struct option_row *table)
{
	const struct option_row rows[BATCH_OPTIONS] = {
		{.name = "cases",
		 .argument = "N",
		 .help = "of each kind",
		 .kind = OPTION_COUNT,
		 .value = &batch->cases,
		 .min = 1,
		 .max = MAX_CASES},
		{.name = "seed",
		 .argument = "N",
		 .help = "of the first; develop on those below the default (1000000)",
		 .kind = OPTION_COUNT,
		 .value = &batch->seed},
		{.name = "kind",
		 .argument = "NAME",
		 .help = "run only this kind, as the table names it",
		 .kind = OPTION_TEXT,
		 .value = &batch->kind},
		{.name = "most-iops",
		 .argument = "N",
		 .help = "that a job is drawn with; fewer is quicker (default 500000)",
		 .kind = OPTION_COUNT,
		 .value = &batch->most_iops,
		 .min = 200,
		 .max = MOST_IOPS},
		{.name = "threads",
		 .argument = "N",
		 .help = "to run cases on (default one for each core)",
		 .kind = OPTION_COUNT,
		 .value = &batch->threads,
		 .min = 1},
		{.name = "list",
		 .help = "describe each case that blkcast gets wrong",
		 .kind = OPTION_FLAG,
		 .value = &batch->list},
		{.name = "write-trace",
		 .argument = "FILE",
		 .help = "run only the case of --kind and --seed, and write its I/O",
		 .kind = OPTION_TEXT,
		 .value = &batch->trace_path},
	};

	*batch = (struct batch){.seed = FINAL_SEED,
				.cases = cases,
				.most_iops = MOST_IOPS,
				.threads = parallel_core_count()};
	memcpy(table, rows, sizeof(rows));
}

bool batch_wants(const struct batch *batch, const char *kind)
{
	return !batch->kind || strcmp(batch->kind, kind) == 0;
}

int batch_check(struct batch *batch, size_t kinds, const struct usage_text *usage)
{
	if (kinds == 0)
		return options_complain(usage, "no kind is named \"%s\"", batch->kind);
	if (batch->trace_path && kinds > 1)
		return options_complain(usage, "--write-trace needs --kind");
	if (batch->trace_path)
		batch->cases = 1;
	return OPTIONS_PARSED;
}

static int work(void *context, size_t thread, struct error *err)
{
	struct queue *queue = context;

	for (size_t index; (index = queue->next++) < queue->count;)
		queue->run(queue->context, index);
	return 0;
}

int batch_run(struct batch *batch, size_t count, batch_case_fn *run, void *context,
	      struct error *err)
{
	struct queue queue = {.count = count, .run = run, .context = context};

	if (!batch->trace_path)
		return parallel_run(batch->threads < count ? batch->threads : count, work, &queue,
				    err);
	batch->trace = trace_file_open(batch->trace_path, err);
	if (!batch->trace)
		return -1;
	run(context, 0);
	int status = trace_file_close(batch->trace, err);
	batch->trace = NULL;
	return status;
}

void *batch_array(size_t count, size_t bytes)
{
	void *memory = calloc(count + 1, bytes);

	if (!memory)
		abort();
	return memory;
}
