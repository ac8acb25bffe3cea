#include "agent/record/recorder.h"

#include <poll.h>
#include <stdlib.h>

#include "agent/core/account.h"
#include "agent/core/worker.h"
#include "agent/disk/selection.h"
#include "agent/space/disk_space.h"
#include "agent/trace/owner_table.h"
#include "agent/trace/tracer.h"
#include "base/clock.h"

/* Room to ride out a second's stall, of the output or of one I/O, at half a million IOPS. */
static const struct monitor_limits limits = {.backlog = 1 << 19, .outbox = 1 << 20};

static const struct disk_paths no_paths;

struct recording {
	struct disk disk;
	struct monitor *monitor;
	struct trace_writer *writer;
	atomic_bool gone;
};

struct recorder {
	struct helper helper;
	struct supervisor supervisor;
	struct inventory inventory;
	struct tracer *tracer;
	struct worker refresher;
	bool helper_has_died;

	size_t count;
	struct recording *recordings;
	struct disk_space *spaces; /* one for each */
	struct space_meter meter;

	struct io rows[TRACE_WRITER_CHUNK_ROWS];
};

static int choose_disks(struct recorder *recorder, char *const *devices, struct error *err)
{
	const struct inventory *inventory = &recorder->inventory;
	struct selection selection = {0};

	if (inventory_scan(&recorder->inventory, err) < 0)
		return -1;
	recorder->recordings = calloc(inventory->count + 1, sizeof(*recorder->recordings));
	recorder->spaces = calloc(inventory->count + 1, sizeof(*recorder->spaces));
	if (!recorder->recordings || !recorder->spaces)
		return fail_no_memory(err);

	int result = 0;
	for (; result == 0 && *devices; devices++)
		result = selection_add(&selection, *devices, inventory, err);
	for (size_t i = 0; result == 0 && i < inventory->count; i++)
		if (selection_has(&selection, &inventory->disks[i]))
			recorder->recordings[recorder->count++].disk = inventory->disks[i];
	selection_free(&selection);
	return result;
}

/* A disk that has gone loses its paths, so that one which takes its place stays out of its trace.
 */
static void follow_disk(struct recording *recording, const struct inventory *inventory)
{
	const struct disk *now = inventory_find(inventory, recording->disk.name);
	bool present = now && now->diskseq == recording->disk.diskseq;
	struct error ignored; /* the paths stay as they were */

	monitor_route(recording->monitor, present ? &now->paths : &no_paths, &ignored);
	if (!present)
		recording->gone = true;
}

static int64_t refresh_disks(void *context)
{
	struct recorder *recorder = context;
	struct error ignored; /* the paths stay as they were */

	for (size_t i = 0; i < recorder->count; i++)
		recorder->spaces[i] = (struct disk_space){recorder->recordings[i].disk.name};
	disk_space_measure(&recorder->meter, recorder->spaces, recorder->count);
	bool scanned = inventory_scan(&recorder->inventory, &ignored) == 0;
	for (size_t i = 0; i < recorder->count; i++) {
		if (!recorder->spaces[i].late)
			monitor_set_space(recorder->recordings[i].monitor,
					  recorder->spaces[i].space);
		if (scanned && !recorder->recordings[i].gone)
			follow_disk(&recorder->recordings[i], &recorder->inventory);
	}
	return DISK_SPACE_PERIOD_NS;
}

static int start_tracing(struct recorder *recorder, const struct account *account,
			 struct error *err)
{
	size_t threads = tracer_usual_threads();
	int64_t origin_ns = clock_now_ns(), wall_ns = clock_ns(CLOCK_REALTIME);

	for (size_t i = 0; i < recorder->count; i++) {
		struct recording *recording = &recorder->recordings[i];

		trace_writer_begin(recording->writer, owner_table_source(&recorder->helper),
				   origin_ns, wall_ns);
		recording->monitor =
			monitor_new(&recorder->helper, NULL, &recording->disk.paths, limits, err);
		if (!recording->monitor)
			return -1;
	}
	recorder->meter.helper = &recorder->helper;
	int nice = tracer_raise_priority();
	if (account_become(account, err) == 0)
		recorder->tracer = tracer_start(
			threads < recorder->count ? threads : recorder->count, nice, err);
	if (!recorder->tracer)
		return -1;
	/* Before the first step, so that the first row has its space. */
	refresh_disks(recorder);
	for (size_t i = 0; i < recorder->count; i++)
		tracer_add(recorder->tracer, recorder->recordings[i].monitor);
	recorder->refresher = (struct worker){"blkcast-refresh", 0, -1, refresh_disks, recorder};
	return worker_start(&recorder->refresher, err);
}

static int start(struct recorder *recorder, char *const *devices, const char *path,
		 char *const *command, uint32_t ring_bytes, struct error *err)
{
	struct trace_writer *writers[MAX_RINGS];
	struct account account;

	if (helper_start(&recorder->helper, (struct helper_settings){ring_bytes}, err) < 0 ||
	    choose_disks(recorder, devices, err) < 0 ||
	    account_find(&account, NULL, NULL, path, err) < 0)
		return -1;
	if (recorder->count > COUNT_OF(writers))
		return fail(err, "over the limit of %d disks", MAX_RINGS);
	for (size_t i = 0; i < recorder->count; i++) {
		struct recording *recording = &recorder->recordings[i];

		writers[i] = recording->writer = trace_writer_open(
			path, recorder->count > 1 ? recording->disk.name : NULL, err);
		if (!recording->writer)
			return -1;
	}
	if (supervisor_start(&recorder->supervisor, command, writers, recorder->count, err) < 0)
		return -1;
	return start_tracing(recorder, &account, err);
}

struct recorder *recorder_start(char *const *devices, const char *path, char *const *command,
				uint32_t ring_bytes, struct error *err)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));

	if (!recorder) {
		(void)fail_no_memory(err);
	} else if (start(recorder, devices, path, command, ring_bytes, err) < 0) {
		recorder_free(recorder);
		return NULL;
	}
	return recorder;
}

const struct supervisor *recorder_supervisor(const struct recorder *recorder)
{
	return &recorder->supervisor;
}

size_t recorder_disk_count(const struct recorder *recorder)
{
	return recorder->count;
}

struct recorded_disk recorder_disk(const struct recorder *recorder, size_t index)
{
	const struct recording *recording = &recorder->recordings[index];
	const char *failure = trace_writer_failure(recording->writer);

	if (!failure && recorder->helper_has_died)
		failure = "the privileged helper has died, and the probes with it";
	return (struct recorded_disk){recording->disk.name, trace_writer_path(recording->writer),
				      recording->gone, failure,
				      trace_writer_summary(recording->writer)};
}

/* Takes at most an outbox's worth, so that it returns even if the disk outruns the output. */
static bool write_rows(struct recorder *recorder, struct recording *recording)
{
	const size_t chunk = COUNT_OF(recorder->rows);

	for (size_t taken = 0, count = chunk; count == chunk && taken < limits.outbox;
	     taken += count) {
		count = monitor_take_rows(recording->monitor, recorder->rows, chunk);
		if (!trace_writer_add(recording->writer, recorder->rows, count))
			return false;
	}
	return true;
}

static bool helper_is_alive(struct recorder *recorder)
{
	if (poll(&(struct pollfd){recorder->helper.socket, POLLIN, 0}, 1, 0) > 0)
		recorder->helper_has_died = true;
	return !recorder->helper_has_died;
}

bool recorder_write(struct recorder *recorder)
{
	bool going = helper_is_alive(recorder);

	for (size_t i = 0; going && i < recorder->count; i++) {
		monitor_audit(recorder->recordings[i].monitor, recorder->recordings[i].disk.name);
		going = write_rows(recorder, &recorder->recordings[i]);
	}
	return going;
}

static void stop_threads(struct recorder *recorder)
{
	/* A thread stuck on a hung disk still uses the recorder, so there is only waiting. */
	while (!worker_stop(&recorder->refresher))
		;
	tracer_stop(recorder->tracer);
	recorder->tracer = NULL;
}

void recorder_stop(struct recorder *recorder)
{
	struct error ignored; /* only a helper that has died can fail at this */

	stop_threads(recorder);
	for (size_t i = 0; i < recorder->count; i++) {
		struct recording *recording = &recorder->recordings[i];

		if (sysfs_number("/sys/block/%s/diskseq", recording->disk.name) !=
		    recording->disk.diskseq)
			recording->gone = true;
		monitor_route(recording->monitor, &no_paths, &ignored);
	}
	helper_is_alive(recorder);
}

int recorder_save(struct recorder *recorder, size_t index, struct error *err)
{
	struct recording *recording = &recorder->recordings[index];

	for (bool more = true; more;) {
		more = monitor_step(recording->monitor).next_step_ns == MONITOR_AT_ONCE;
		more &= write_rows(recorder, recording);
	}
	uint32_t lost_since = monitor_flush(recording->monitor);
	write_rows(recorder, recording);
	if (trace_writer_finish(recording->writer, lost_since, err) < 0)
		return -1;
	return supervisor_publish(&recorder->supervisor, index, err);
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	stop_threads(recorder);
	for (size_t i = 0; i < recorder->count; i++) {
		monitor_free(recorder->recordings[i].monitor);
		trace_writer_free(recorder->recordings[i].writer);
	}
	free(recorder->recordings);
	free(recorder->spaces);
	space_meter_free(&recorder->meter);
	inventory_free(&recorder->inventory);
	helper_stop(&recorder->helper);
	supervisor_stop(&recorder->supervisor);
	free(recorder);
}
