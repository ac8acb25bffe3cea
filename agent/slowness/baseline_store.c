#include "agent/slowness/baseline_store.h"

#include "base/clock.h"
#include "base/log.h"
#include "model/slowness/baseline_file.h"

#define FIRST_SAVE_NS (30 * NS_PER_S)
#define SAVE_PERIOD_NS (600 * NS_PER_S)

static struct state_name file_of(const struct detector *detector)
{
	return state_name_for(detector->disk->id.text, "baseline");
}

void baseline_store_load(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector)
{
	struct state_name file = file_of(detector);
	struct baseline_file stored;
	struct error err;

	store->due_ns = clock_now_ns() + FIRST_SAVE_NS;
	if (!state_dir_has(dir, file.text))
		return;
	if (baseline_load(&stored, state_dir_path(dir, file.text).text, &err) < 0) {
		state_dir_quarantine(dir, file.text, detector->disk->name, &err);
		return;
	}
	baseline_migrate(&stored);
	store->slow = stored.event_open;
	detector_resume(detector, &stored.usual, stored.event_open);
}

void baseline_store_save(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector, uint64_t completed, bool stopping)
{
	struct slowness_state state = detector_state(detector);
	bool due = (stopping || clock_now_ns() >= store->due_ns) && completed != store->completed;
	struct baseline usual;
	struct error err;

	/* Also at each event, so that a crash neither makes sickness normal nor leaves it open. */
	if (!due && state.slow == store->slow && state.avoided == store->avoided)
		return;
	detector_get_baseline(detector, &usual);
	if (baseline_save(&usual, state.slow, state_dir_path(dir, file_of(detector).text).text,
			  &err) < 0) {
		state_dir_fail(dir, &err);
		log_line("%s: the baseline will not survive a restart: %s", detector->disk->name,
			 err.text);
	}
	*store = (struct baseline_store){clock_now_ns() + SAVE_PERIOD_NS, completed, state.slow,
					 state.avoided};
}
