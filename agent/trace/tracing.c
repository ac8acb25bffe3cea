#include "agent/trace/tracing.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>

#include "agent/trace/monitor_json.h"
#include "agent/trace/owner_table.h"
#include "base/clock.h"
#include "base/log.h"

#define TICKS_A_LOSS_REPORT 240
#define TRIM_PERIOD_NS (5 * NS_PER_S)

struct disk_tracing {
	struct monitor *monitor;
	struct disk_paths paths; /* for the thread that adds and removes */
	_Atomic uint64_t routes;
	uint64_t lost_reported, next_loss_report; /* for the main thread */
};

struct monitor *tracing_monitor(const struct tracing *tracing, const struct traced_disk *disk)
{
	const struct disk_tracing *state = stage_state(&tracing->stage, disk);

	return state->monitor;
}

struct owner_source tracing_owners(const struct tracing *tracing)
{
	return owner_table_source(tracing->helper);
}

uint64_t tracing_routes(const struct tracing *tracing, const struct traced_disk *disk)
{
	const struct disk_tracing *state = stage_state(&tracing->stage, disk);

	return state->routes;
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	struct tracing *tracing = context;
	struct monitor_limits limits = {TRACING_BACKLOG_IOS, TRACING_OUTBOX_IOS,
					&tracing->large_rings};
	struct disk_tracing *state = stage_state(&tracing->stage, disk);
	struct error ignored; /* the auditor tries again, and reports it */

	/* The disk may be at full speed already. */
	ring_pool_supply(&tracing->large_rings, disk->table->count + 1, &ignored);
	state->paths = disk->info.paths;
	state->monitor = monitor_new(tracing->helper, tracing->readers, &state->paths, limits, err);
	if (!state->monitor)
		return -1;
	/* So that an idle disk is known to be so from the first step. */
	monitor_audit(state->monitor, disk->info.name);
	tracer_add(tracing->tracer, state->monitor);
	return 0;
}

static void detach(void *context, struct traced_disk *disk)
{
	struct tracing *tracing = context;

	tracer_remove(tracing->tracer, tracing_monitor(tracing, disk));
}

static void release(void *state)
{
	monitor_free(((struct disk_tracing *)state)->monitor);
}

int tracing_follow(struct tracing *tracing, struct traced_disk *disk, const struct disk *now,
		   struct error *err)
{
	struct disk_tracing *state = stage_state(&tracing->stage, disk);

	if (memcmp(&state->paths, &now->paths, sizeof(now->paths)) == 0)
		return 0;
	if (monitor_route(state->monitor, &now->paths, err) < 0)
		return fail_at(err, "%s: cannot follow its paths", now->name);
	state->paths = now->paths;
	state->routes++;
	return 0;
}

void tracing_link_board(struct tracing *tracing, const struct board_entry *vanished, size_t count)
{
	const struct disk_table *table = tracing->stage.table;
	struct board_entry entries[2 * MAX_RINGS];
	struct error err;

	for (size_t i = 0; i < table->count; i++)
		entries[i] = (struct board_entry){
			table->disks[i]->info.name,
			monitor_board_slot(tracing_monitor(tracing, table->disks[i]))};
	memcpy(entries + table->count, vanished, count * sizeof(*vanished));
	if (board_file_link(&tracing->readers->board, entries, table->count + count, &err) < 0)
		log_line("some devices are missing from the board: %s", err.text);
}

static void report_losses(struct disk_tracing *state, const char *name, uint64_t ticks)
{
	uint64_t lost = monitor_status(state->monitor).lost;

	if (lost == state->lost_reported || ticks < state->next_loss_report)
		return;
	log_line(
		"%s: %" PRIu64
		" events were lost, and its verdict is unknown while they are; give the agent more CPU, --tracers or --ring-size",
		name, lost - state->lost_reported);
	state->lost_reported = lost;
	state->next_loss_report = ticks + TICKS_A_LOSS_REPORT;
}

/* Returns whether there may be more to do. */
static bool supply_rings(struct tracing *tracing, size_t disks)
{
	struct error err;
	int result = ring_pool_supply(&tracing->large_rings, disks, &err);

	if (result < 0 && !tracing->lacks_rings)
		log_line("a burst of I/O may lose events: %s", err.text);
	if (result != 0)
		tracing->lacks_rings = result < 0;
	return result > 0;
}

/*
 * The stages keep a busy disk's recent I/O on the heap. By itself glibc gives back only the heap's
 * top, so one small block that outlives a burst would hold on to all that was freed beneath it.
 */
static void trim_heap(struct tracing *tracing)
{
	int64_t now_ns = clock_now_ns();

	if (now_ns < tracing->next_trim_ns)
		return;
	malloc_trim(0);
	tracing->next_trim_ns = now_ns + TRIM_PERIOD_NS;
}

static int64_t audit(void *context)
{
	struct tracing *tracing = context;
	struct disk_view view;

	if (readers_check(tracing->readers))
		tracer_refresh(tracing->tracer);
	disk_view_open(&view, tracing->stage.table);
	for (size_t i = 0; i < view.count && !tracing->auditor.stopping; i++)
		monitor_audit(tracing_monitor(tracing, view.disks[i]), view.disks[i]->info.name);
	size_t disks = view.count;
	disk_view_close(&view);
	trim_heap(tracing);
	return supply_rings(tracing, disks) ? 0 : STAGE_TICK_NS;
}

static void hand_on_slices(const struct tracing *tracing, struct traced_disk *disk)
{
	struct monitor *monitor = tracing_monitor(tracing, disk);

	for (const struct slice *slice; (slice = monitor_next_slice(monitor));
	     monitor_drop_slice(monitor))
		disk_table_take_slice(disk, slice);
}

static void tick(void *context, const struct disk_view *view, uint64_t ticks)
{
	struct tracing *tracing = context;

	for (size_t i = 0; i < view->count; i++)
		hand_on_slices(tracing, view->disks[i]);
	for (size_t i = 0; ticks % STAGE_TICKS_A_SECOND == 0 && i < view->count; i++) {
		struct disk_tracing *state = stage_state(&tracing->stage, view->disks[i]);
		size_t count =
			monitor_take_rows(state->monitor, tracing->rows, COUNT_OF(tracing->rows));
		disk_table_take_ios(view->disks[i], tracing->rows, count);
		report_losses(state, view->disks[i]->info.name, ticks);
	}
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	const struct tracing *tracing = context;
	const struct monitor *monitor = tracing_monitor(tracing, disk);

	json_put_count(object, "tracer", tracer_thread_of(tracing->tracer, monitor));
	monitor_put_json(object, monitor, detail >= STATUS_FIGURES);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	const struct tracing *tracing = context;

	json_put_text(object, "kernels", nn_kernels_best()->name);
	json_put_flag(object, "board_readers", tracing->readers->attached);
}

void tracing_init(struct tracing *tracing, struct disk_table *table, const struct helper *helper,
		  struct tracer *tracer, struct readers *readers)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_tracing),
		.attach = attach,
		.detach = detach,
		.release = release,
		.tick = tick,
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	tracing->auditor = (struct worker){"blkcast-audit", 0, -1, audit, tracing};
	tracing->helper = helper;
	tracing->tracer = tracer;
	tracing->readers = readers;
	ring_pool_init(&tracing->large_rings, helper);
	disk_table_add_stage(table, &tracing->stage, &ops, tracing);
}

void tracing_free(struct tracing *tracing)
{
	ring_pool_free(&tracing->large_rings);
}
