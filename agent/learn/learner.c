#include "agent/learn/learner.h"

#include "base/clock.h"

#define LOWEST_PRIORITY 19
#define LOOK_NS NS_PER_S
#define UNTIL_WOKEN_NS (3600 * NS_PER_S)
#define OBSERVE_NS (5 * NS_PER_S)

/* Whatever the number of disks: a tenth of a core, which can be saved up for a start or a shift. */
#define CPU_SHARE 0.1
#define CPU_SAVINGS_NS (60 * NS_PER_S)

static struct disk_learning *learning_of(const struct learner *learner,
					 const struct traced_disk *disk)
{
	return stage_state(&learner->stage, disk);
}

/* One round at most, for the disk that has waited longest. Returns whether there was one. */
static bool run_next_round(struct learner *learner, const struct disk_view *view, int64_t now_ns)
{
	struct disk_learning *next = NULL;
	const char *why = NULL;

	learner->credit_ns += (int64_t)(CPU_SHARE * (double)(now_ns - learner->credited_at_ns));
	learner->credited_at_ns = now_ns;
	if (learner->credit_ns > CPU_SAVINGS_NS)
		learner->credit_ns = CPU_SAVINGS_NS;
	for (size_t i = 0; i < view->count; i++) {
		struct disk_learning *disk = learning_of(learner, view->disks[i]);
		const char *due = disk->model ? schedule_due(&disk->schedule,
							     history_added(&disk->history), now_ns)
					      : NULL;

		if (due && (!next || disk->schedule.last_round_ns < next->schedule.last_round_ns)) {
			next = disk;
			why = due;
		}
	}
	if (!next || learner->credit_ns <= 0)
		return false;
	int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	learning_run_round(&learner->context, next, why);
	learner->credit_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	return true;
}

static int64_t visit_disks(void *context)
{
	struct learner *learner = context;
	int64_t now_ns = worker_now_ns(&learner->worker);
	bool observing = now_ns - learner->observed_at_ns >= OBSERVE_NS;
	struct disk_view view;

	if (observing)
		learner->observed_at_ns = now_ns;
	disk_view_open(&view, learner->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		struct disk_learning *disk = learning_of(learner, view.disks[i]);

		if (!disk->resumed && disk->loaded) {
			learning_resume(&learner->context, disk);
			tracer_refresh(learner->tracing->tracer);
			disk->resumed = true;
		} else if (!disk->model && !learner->context.settings.pinned) {
			learning_calibrate(&learner->context, disk);
		} else if (disk->model && observing) {
			learning_observe(disk);
		}
	}
	bool busy = run_next_round(learner, &view, now_ns);
	for (size_t i = 0; i < view.count; i++)
		if (learning_of(learner, view.disks[i])->to_store)
			worker_wake(&learner->store);
	disk_view_close(&view);
	return busy ? 0 : LOOK_NS;
}

static int64_t load_and_store(void *context)
{
	struct learner *learner = context;
	struct disk_view view;

	disk_view_open(&view, learner->stage.table);
	for (size_t i = 0; i < view.count; i++) {
		struct disk_learning *disk = learning_of(learner, view.disks[i]);
		bool loaded = disk->loaded;

		if (loaded || !learner->store.stopping)
			learning_load_or_store(&learner->context, disk);
		if (!loaded && !learner->worker.stopping)
			worker_wake(&learner->worker);
	}
	disk_view_close(&view);
	return UNTIL_WOKEN_NS;
}

static void store_the_rest(void *context)
{
	load_and_store(context);
}

static int attach(void *context, struct traced_disk *disk, struct error *err)
{
	const struct learner *learner = context;
	struct disk_learning *learning = learning_of(learner, disk);

	learning->info = &disk->info;
	pthread_mutex_init(&learning->lock, NULL);
	learning->schedule.period_ns = learner->context.settings.retrain_ns;
	learning->monitor = tracing_monitor(learner->tracing, disk);
	return history_init(&learning->history) ? 0 : fail_no_memory(err);
}

static void added(void *context)
{
	worker_wake(&((struct learner *)context)->store);
}

static void release(void *state)
{
	struct disk_learning *learning = state;

	history_free(&learning->history);
	latency_model_free(learning->model);
	latency_model_free(learning->stored);
	latency_model_free(learning->to_store);
}

static void take_ios(void *context, struct traced_disk *disk, const struct io *ios, size_t count)
{
	const struct learner *learner = context;
	struct slowness_state slowness = slowness_of(learner->slowness, disk);

	/*
	 * Learning from a sick disk would raise its threshold until sickness counted as fast. A
	 * paused one may be sick unseen.
	 */
	if (slowness.slow || slowness.verdict.suspect || slowness.paused)
		history_skip(&learning_of(learner, disk)->history);
	else if (!learner->context.settings.pinned)
		history_add(&learning_of(learner, disk)->history, ios, count);
}

static bool is_loading(void *context, struct traced_disk *disk)
{
	return !learning_of(context, disk)->resumed;
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	learning_describe(learning_of(context, disk), object);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	json_put_flag(object, "pinned", ((struct learner *)context)->context.settings.pinned);
}

void learner_init(struct learner *learner, struct disk_table *table, const struct tracing *tracing,
		  const struct slowness *slowness, const struct state_dir *state_dir,
		  const struct learner_settings *settings)
{
	static const struct stage_ops ops = {
		.state_bytes = sizeof(struct disk_learning),
		.attach = attach,
		.added = added,
		.release = release,
		.take_ios = take_ios,
		.is_loading = is_loading,
		.describe_disk = describe_disk,
		.describe_host = describe_host,
	};

	*learner = (struct learner){
		.worker = {"blkcast-learner", LOWEST_PRIORITY, -1, visit_disks, learner},
		.store = {"blkcast-models", 0, -1, load_and_store, learner, store_the_rest},
		.context = {*settings, state_dir, &learner->worker},
		.tracing = tracing,
		.slowness = slowness,
		.credit_ns = CPU_SAVINGS_NS,
	};
	disk_table_add_stage(table, &learner->stage, &ops, learner);
}
