#include "agent/slowness/baseline_store.h"

#include "base/clock.h"
#include "base/log.h"

#define FIRST_SAVE_NS (30 * NS_PER_S)
#define SAVE_PERIOD_NS (600 * NS_PER_S)

/* A sick disk's weight comes from its ratio, so a crash must not bring back one that is far off. */
#define RATIO_DRIFT 1.5
#define RATIO_PERIOD_NS (10 * NS_PER_S)

static struct state_name file_of(const struct detector *detector)
{
	return state_name_for(detector->disk->id.text, "baseline");
}

bool baseline_store_load(struct baseline_store *store, const struct state_dir *dir,
			 struct detector *detector)
{
	struct state_name file = file_of(detector);
	struct baseline_file stored;
	struct error err;

	store->due_ns = clock_now_ns() + FIRST_SAVE_NS;
	if (!state_dir_has(dir, file.text))
		return false;
	if (baseline_load(&stored, state_dir_path(dir, file.text).text, &err) < 0) {
		state_dir_quarantine(dir, file.text, detector->disk->name, &err);
		return false;
	}
	store->state.slow = stored.event_open;
	store->unresponsive = stored.unresponsive;
	detector_resume(detector, &stored);
	return stored.unresponsive;
}

static bool is_due(const struct baseline_store *last, const struct baseline_store *now,
		   bool stopping)
{
	/* At each event, so that a crash neither makes sickness normal nor brings it back. */
	if (now->state.slow != last->state.slow || now->state.avoided != last->state.avoided ||
	    now->unresponsive != last->unresponsive || now->acceptances != last->acceptances)
		return true;
	if (now->state.slow && now->saved_ns >= last->saved_ns + RATIO_PERIOD_NS &&
	    fabs(log(now->state.verdict.ratio / last->state.verdict.ratio)) > log(RATIO_DRIFT))
		return true;
	return (stopping || now->saved_ns >= last->due_ns) && now->completed != last->completed;
}

int baseline_store_save(struct baseline_store *store, const struct state_dir *dir,
			struct detector *detector, struct baseline_news news, struct error *err)
{
	int64_t now_ns = clock_now_ns();
	struct baseline_store now = {now_ns,
				     now_ns + SAVE_PERIOD_NS,
				     news.completed,
				     detector_state(detector),
				     detector_acceptances(detector),
				     news.unresponsive};
	struct baseline_file record;

	if (!is_due(store, &now, news.stopping) || !detector_get_record(detector, &record))
		return 0;
	record.unresponsive = news.unresponsive;
	*store = now;
	if (baseline_save(&record, state_dir_path(dir, file_of(detector).text).text, err) == 0)
		return 0;
	state_dir_fail(dir, err);
	log_line("%s: the baseline will not survive a restart: %s", detector->disk->name,
		 err->text);
	return -1;
}
