#include "tests/support/support.h"

#include <dirent.h>
#include <ftw.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/latency/train/train.h"
#include "model/trace/threads.h"

static char scratch[] = "/tmp/blkcast-test-XXXXXX";

void enter_scratch(void)
{
	cr_assert_not_null(mkdtemp(scratch));
	cr_assert_eq(chdir(scratch), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

void leave_scratch(void)
{
	nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "w");

	cr_assert_not_null(file, "%s", path);
	cr_assert_eq(fwrite(data, 1, size, file), size);
	cr_assert_eq(fclose(file), 0);
}

void write_text(const char *path, const char *text)
{
	write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "r");
	struct stat status;

	cr_assert_not_null(file, "%s", path);
	cr_assert_eq(fstat(fileno(file), &status), 0);
	char *data = calloc((size_t)status.st_size + 1, 1);
	*size = fread(data, 1, (size_t)status.st_size, file);
	fclose(file);
	return data;
}

size_t count_files(void)
{
	DIR *folder = opendir(".");
	size_t count = 0;

	cr_assert_not_null(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count - 2;
}

void run(char *const *argv)
{
	pid_t child;
	int status;

	cr_assert_eq(posix_spawnp(&child, argv[0], NULL, NULL, argv, environ), 0, "%s", argv[0]);
	cr_assert_eq(waitpid(child, &status, 0), child);
	cr_assert_eq(status, 0, "%s failed", argv[0]);
}

void require_root(void)
{
	if (geteuid() == 0)
		return;
	cr_assert_null(getenv("CI"), "this test needs root");
	cr_skip_test("needs root");
}

struct trace made_up_trace(size_t count, uint64_t seed, bool stalls)
{
	struct trace trace = {calloc(count, sizeof(struct io)), count};
	struct random random = {seed};
	struct threads threads;
	int64_t now_ns = NS_PER_S, stall_ends_ns = 0;
	size_t writes = 0;

	threads_init(&threads);
	for (struct io *io = trace.ios; io < trace.ios + count; io++) {
		size_t dice = random_below(&random, 1000);
		enum io_op op = dice < 50 ? IO_WRITE : dice < 53 ? IO_FLUSH : IO_READ;

		if (random_below(&random, 50))
			now_ns += (int64_t)(-200e3 * log(1 - random_unit(&random)));
		if (stalls && op == IO_WRITE && ++writes % 64 == 0)
			stall_ends_ns = now_ns + 20 * NS_PER_MS;
		*io = (struct io){
			.issue_ns = now_ns,
			.latency_ns = (now_ns < stall_ends_ns ? 1500000 : 40000) +
				      (int64_t)random_below(&random, 20000),
			.bytes = op == IO_WRITE	 ? 65536
				 : op == IO_READ ? 4096
						 : 0,
			.tid = 100 + (uint32_t)random_below(&random, 4),
			.space = IO_SPACE_UNKNOWN,
			.op = (uint8_t)op,
		};
		io->threads = threads_saw(&threads, io->tid, now_ns);
	}
	return trace;
}

struct threshold fixed_threshold(int64_t ns)
{
	struct threshold threshold;
	struct error err;

	assert_ok(threshold_fit(&threshold, (struct threshold_method){THRESHOLD_FIXED, 0, ns},
				(struct trace){0}, &err));
	return threshold;
}

struct latency_model *quick_model(struct trace trace, uint64_t seed)
{
	struct threshold threshold = fixed_threshold(500 * NS_PER_US);
	struct latency_model *model =
		latency_model_new((struct latency_task)LATENCY_TASK_DEFAULTS, &threshold);
	struct error err;

	assert_ok(latency_train(model, trace,
				&(struct train_options){.max_examples = 3000, .seed = seed}, &err));
	return model;
}
