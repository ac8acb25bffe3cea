#include "bench/stalls/record.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t ticks_of(const struct plan *plan)
{
	return (size_t)(plan->end_ns / TICK_NS) + 1;
}

static size_t bytes_of(const struct plan *plan)
{
	return sizeof(struct record) + plan->actor_count * ticks_of(plan) * sizeof(struct seen);
}

/* With a size, it makes the file. Otherwise it finds the size. */
static struct record *map(const char *path, size_t *bytes, struct error *err)
{
	int file = open(path, O_RDWR | O_CLOEXEC | (*bytes ? O_CREAT | O_TRUNC : 0), 0644);
	void *memory = MAP_FAILED;
	struct stat status;

	if (file >= 0 && (!*bytes || ftruncate(file, (off_t)*bytes) == 0) &&
	    fstat(file, &status) == 0) {
		*bytes = (size_t)status.st_size;
		memory = mmap(NULL, *bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	}
	if (memory == MAP_FAILED)
		error_format(err, "%s: %m", path);
	if (file >= 0)
		close(file);
	return memory == MAP_FAILED ? NULL : memory;
}

struct record *record_create(const char *path, const struct plan *plan, struct error *err)
{
	struct record *record = map(path, &(size_t){bytes_of(plan)}, err);

	if (record) {
		record->plan = *plan;
		record->ticks = ticks_of(plan);
	}
	return record;
}

const struct record *record_open(const char *path, struct error *err)
{
	size_t bytes = 0;
	const struct record *record = map(path, &bytes, err);

	if (!record || (bytes >= sizeof(*record) && bytes == bytes_of(&record->plan)))
		return record;
	error_format(err, "%s is not a record that this build made", path);
	return NULL;
}

void seen_add(struct seen *sum, struct seen more)
{
	sum->ios += more.ios;
	sum->failed += more.failed;
	sum->bytes += more.bytes;
	sum->waited_ns += more.waited_ns;
	sum->worst_ns = more.worst_ns > sum->worst_ns ? more.worst_ns : sum->worst_ns;
}

void record_add(struct record *record, size_t actor, int64_t sent_ns, struct seen io)
{
	size_t tick = (size_t)(sent_ns / TICK_NS);

	if (tick < record->ticks)
		seen_add(&record->seen[actor * record->ticks + tick], io);
}

struct seen record_sum(const struct record *record, size_t actor, struct span span)
{
	struct seen sum = {0};

	for (size_t tick = span.start_ns > 0 ? (size_t)(span.start_ns / TICK_NS) : 0;
	     tick < record->ticks && (int64_t)tick * TICK_NS < span.end_ns; tick++)
		seen_add(&sum, record->seen[actor * record->ticks + tick]);
	return sum;
}
