#include "agent/trace/tracing.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"

#define VISITS_A_COLLECTION 4
#define VISITS_A_COMPARISON 40
#define VISITS_A_LOSS_REPORT 240

static void report_losses(const struct collector *collector, struct watched *watched, uint64_t lost)
{
	if (lost == watched->lost_reported || collector->visits < watched->next_loss_report)
		return;
	log_line(
		"%s: %" PRIu64
		" events were lost, and its verdict is unknown while they are; give the agent more CPU, --tracers or --ring-size",
		watched->disk.name, lost - watched->lost_reported);
	watched->lost_reported = lost;
	watched->next_loss_report = collector->visits + VISITS_A_LOSS_REPORT;
}

static void collect_rows(struct collector *collector, struct watched *watched, bool learning)
{
	size_t count =
		monitor_take_rows(watched->monitor, collector->rows, COUNT_OF(collector->rows));
	struct monitor_status status = monitor_status(watched->monitor);
	struct slowness_state state =
		slowness_judge(&watched->slowness, collector->rows, count, &status);

	struct threshold threshold;

	users_add(&watched->users, collector->rows, count, status.completed,
		  monitor_threshold(watched->monitor, &threshold) ? &threshold : NULL);
	report_losses(collector, watched, status.lost);
	monitor_set_lasting(watched->monitor, state.slow);
	/* Learning from a sick disk would raise its threshold until sickness counted as fast. */
	if (state.slow || state.suspect)
		history_skip(&watched->history);
	else if (learning)
		history_add(&watched->history, collector->rows, count);
}

/* Peers are the other disks of the same model and size that are not slow themselves. */
static void find_peers(struct collector *collector, const struct fleet_view *view,
		       struct watched *watched)
{
	const struct baseline *peers[BASELINE_MAX_PEERS];
	struct baseline typical;
	size_t count = 0;

	for (size_t i = 0;
	     watched->disk.model.text[0] && i < view->count && count < BASELINE_MAX_PEERS; i++) {
		struct watched *other = view->disks[i];

		if (other == watched ||
		    strcmp(other->disk.model.text, watched->disk.model.text) != 0 ||
		    slowness_state(&other->slowness).slow)
			continue;
		slowness_get_baseline(&other->slowness, &collector->baselines[count]);
		peers[count] = &collector->baselines[count];
		count++;
	}
	if (count)
		baseline_of_peers(&typical, peers, count);
	slowness_set_peers(&watched->slowness, count ? &typical : NULL);
}

void collect(struct collector *collector, struct fleet *fleet, bool learning)
{
	struct fleet_view view;

	collector->visits++;
	if (board_file_look_for_readers(fleet->board))
		tracer_refresh(fleet->tracer);
	fleet_open_view(fleet, &view);
	for (size_t i = 0; i < view.count; i++) {
		monitor_tend(view.disks[i]->monitor);
		if ((collector->visits + i) % VISITS_A_COMPARISON == 0)
			find_peers(collector, &view, view.disks[i]);
		if (collector->visits % VISITS_A_COLLECTION == 0)
			collect_rows(collector, view.disks[i], learning);
	}
	fleet_close_view(&view);
}
