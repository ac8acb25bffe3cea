#include "agent/record/recorder.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/worker.h"
#include "agent/disk/selection.h"
#include "agent/space/disk_space.h"
#include "agent/trace/tracer.h"
#include "base/clock.h"
#include "base/output.h"

#define CHUNK_ROWS 1024

/* Room to ride out a second's stall, of the output or of one I/O, at half a million IOPS. */
static const struct monitor_limits limits = {.backlog = 1 << 19, .outbox = 1 << 20};

struct recorder {
	struct helper helper;
	struct inventory inventory;
	struct disk disk;
	struct output *output;
	struct monitor *monitor;
	struct tracer *tracer;
	struct worker refresher;
	atomic_bool disk_gone;
	struct trace_summary summary;

	/* The newest row waits here, so that the last one can own up to losses after it. */
	struct io held;
	bool holding;
	int64_t origin_ns;

	struct io rows[CHUNK_ROWS];
	char text[CHUNK_ROWS * TRACE_MAX_ROW_BYTES];
};

static int choose_disk(struct recorder *recorder, const char *device, struct error *err)
{
	const struct inventory *inventory = &recorder->inventory;
	struct selection selection = {0};
	int result = inventory_scan(&recorder->inventory, err) < 0
			     ? -1
			     : selection_add(&selection, device, inventory, err);

	for (size_t i = 0; result == 0 && i < inventory->count; i++) {
		if (!selection_has(&selection, &inventory->disks[i]))
			continue;
		if (recorder->disk.diskseq)
			result = fail(
				err,
				"%s: lies on several disks, among them %s and %s; a trace is of one disk, so name one",
				device, recorder->disk.name, inventory->disks[i].name);
		recorder->disk = inventory->disks[i];
	}
	selection_free(&selection);
	return result;
}

static int64_t refresh_disk(void *context)
{
	struct recorder *recorder = context;
	struct disk_space usage = {.name = recorder->disk.name};
	struct error ignored; /* the paths stay as they were */

	disk_space_measure(&recorder->helper, &usage, 1);
	monitor_set_space(recorder->monitor, usage.space);
	if (inventory_scan(&recorder->inventory, &ignored) == 0) {
		const struct disk *now = inventory_find(&recorder->inventory, recorder->disk.name);

		if (now && now->diskseq == recorder->disk.diskseq)
			monitor_route(recorder->monitor, &now->paths, &ignored);
		else
			recorder->disk_gone = true;
	}
	return DISK_SPACE_PERIOD_NS;
}

static int start(struct recorder *recorder, const char *device, const char *path,
		 uint32_t ring_bytes, struct error *err)
{
	if (helper_start(&recorder->helper, (struct helper_settings){ring_bytes}, err) < 0 ||
	    choose_disk(recorder, device, err) < 0)
		return -1;
	recorder->output = output_open(path, OUTPUT_BY_NAME, err);
	if (!recorder->output ||
	    output_write(recorder->output, TRACE_HEADER, strlen(TRACE_HEADER), err) < 0)
		return -1;
	recorder->origin_ns = clock_now_ns();
	recorder->monitor =
		monitor_new(&recorder->helper, NULL, &recorder->disk.paths, limits, err);
	if (!recorder->monitor)
		return -1;
	/* Before the first step, so that the first row has its space. */
	refresh_disk(recorder);
	recorder->tracer = tracer_start(1, tracer_raise_priority(), err);
	if (!recorder->tracer)
		return -1;
	tracer_add(recorder->tracer, recorder->monitor);
	recorder->refresher = (struct worker){"blkcast-refresh", 0, -1, refresh_disk, recorder};
	return worker_start(&recorder->refresher, err);
}

struct recorder *recorder_start(const char *device, const char *path, uint32_t ring_bytes,
				struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		(void)fail_no_memory(err);
	} else if (start(recorder, device, path, ring_bytes, err) < 0) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

const char *recorder_disk_name(const struct recorder *recorder)
{
	return recorder->disk.name;
}

bool recorder_disk_has_gone(const struct recorder *recorder)
{
	return recorder->disk_gone;
}

static size_t release_held(struct recorder *recorder, char *text)
{
	if (!recorder->holding)
		return 0;
	recorder->held.issue_ns -= recorder->origin_ns;
	trace_summary_add(&recorder->summary, &recorder->held);
	return trace_format_row(&recorder->held, text);
}

/* Takes at most an outbox's worth, so that it returns even if the disk outruns the output. */
static int write_rows(struct recorder *recorder, struct error *err)
{
	size_t count = CHUNK_ROWS;

	for (size_t taken = 0; count == CHUNK_ROWS && taken < limits.outbox; taken += count) {
		size_t length = 0;

		count = monitor_take_rows(recorder->monitor, recorder->rows, CHUNK_ROWS);
		for (size_t i = 0; i < count; i++) {
			length += release_held(recorder, recorder->text + length);
			recorder->held = recorder->rows[i];
			recorder->holding = true;
		}
		if (length && output_write(recorder->output, recorder->text, length, err) < 0)
			return -1;
	}
	return 0;
}

int recorder_write(struct recorder *recorder, struct error *err)
{
	if (poll(&(struct pollfd){recorder->helper.socket, POLLIN, 0}, 1, 0) > 0)
		return fail(err, "the privileged helper has died, and the probes with it");
	monitor_housekeep(recorder->monitor);
	return write_rows(recorder, err);
}

static void stop_threads(struct recorder *recorder)
{
	/* A thread stuck on a hung disk still uses the recorder, so there is only waiting. */
	while (!worker_stop(&recorder->refresher))
		;
	tracer_stop(recorder->tracer);
	recorder->tracer = NULL;
}

int recorder_finish(struct recorder *recorder, struct error *err)
{
	struct monitor *monitor = recorder->monitor;

	stop_threads(recorder);
	if (sysfs_number("/sys/block/%s/diskseq", recorder->disk.name) != recorder->disk.diskseq)
		recorder->disk_gone = true;
	if (monitor_route(monitor, &(struct disk_paths){{0}}, err) < 0)
		return -1;
	for (bool more = true; more;) {
		more = monitor_step(monitor).next_step_ns == MONITOR_AT_ONCE;
		if (write_rows(recorder, err) < 0)
			return -1;
	}
	uint32_t lost_since = monitor_flush(monitor);
	if (write_rows(recorder, err) < 0)
		return -1;
	if (__builtin_add_overflow(recorder->held.lost, lost_since, &recorder->held.lost))
		recorder->held.lost = UINT32_MAX;
	size_t length = release_held(recorder, recorder->text);
	if (length && output_write(recorder->output, recorder->text, length, err) < 0)
		return -1;
	struct output *output = recorder->output;
	recorder->output = NULL;
	return output_commit(output, err);
}

struct trace_summary recorder_summary(const struct recorder *recorder)
{
	return recorder->summary;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	stop_threads(recorder);
	monitor_free(recorder->monitor);
	output_discard(recorder->output);
	inventory_free(&recorder->inventory);
	helper_stop(&recorder->helper);
	free(recorder);
}
