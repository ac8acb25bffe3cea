#include "agent/smart/smart.h"

#include <stdlib.h>
#include <string.h>

#include "agent/helper/smartctl.h"
#include "agent/smart/drive_event.h"
#include "agent/smart/drive_file.h"
#include "agent/smart/drive_json.h"
#include "agent/smart/round.h"
#include "base/clock.h"
#include "base/log.h"

/* A well drive is most often taken away on purpose, and a sick one may have died. */
#define WELL_MISSING_DAYS 1
#define SICK_MISSING_DAYS 30

static void restore_drives(struct smart *smart)
{
	json_object *file = NULL;

	if (smart->is_restored)
		return;
	smart->is_restored = history_store_load_drives(&smart->store, &file);
	pthread_mutex_lock(&smart->drives.lock);
	drive_file_restore(&smart->drives, file);
	pthread_mutex_unlock(&smart->drives.lock);
	json_object_put(file);
}

/* Why a drive that has no path is to be let go, or NULL. */
static const char *why_let_go(struct smart *smart, const struct smart_drive *drive)
{
	double days = drive->health.level > HEALTH_OK ? SICK_MISSING_DAYS : WELL_MISSING_DAYS;
	bool is_named = false;

	for (size_t i = 0; i < smart->list.count; i++)
		is_named |= smart_device_equal(&smart->list.devices[i], &drive->device);
	if ((drive->device.named && !is_named) || device_is_excluded(smart->choice, &drive->device))
		return "it is no longer to be polled";
	if (!drive->is_missing)
		return NULL;
	if (drive->missing_s >= days * SECONDS_A_DAY)
		return "it has been missing for too long";
	struct history_answer stored =
		history_store_ask(&smart->store, &(struct polled_reading){drive->reading});
	free(stored.days);
	return stored.marked ? "it has been marked as failed or retired" : NULL;
}

/* Time is counted as the agent runs, so that a clock that jumps lets no drive go. */
static void follow_the_missing(struct smart *smart, double passed_s)
{
	struct drive_table *table = &smart->drives;

	for (size_t i = table->drive_count; i-- > 0;) {
		struct smart_drive *drive = table->drives[i];

		if (drive_table_count_paths(table, drive, POLL_NOT_YET))
			continue;
		drive->missing_s = drive->is_missing ? drive->missing_s + passed_s : 0;
		const char *why = why_let_go(smart, drive);
		pthread_mutex_lock(&table->lock);
		if (why) {
			json_object *event = drive_event_new("drive_forgotten", table, drive);

			json_put_text(event, "why", why);
			events_add(smart->services.events, event);
			drive_table_remove(table, drive);
		} else if (!drive->is_missing) {
			drive->is_missing = true;
			events_add(smart->services.events,
				   drive_event_new("drive_missing", table, drive));
		}
		pthread_mutex_unlock(&table->lock);
	}
}

/* If the scan fails, no drive is taken to have left it. */
static int poll_drives(struct smart *smart, struct error *err)
{
	struct poller poller = {smart->services.helper, &smart->worker.stopping};
	struct device_list *list = &smart->list;
	int64_t now_ns = clock_now_ns();

	if (device_list_make(list, &poller, smart->choice, err) < 0)
		return fail_at(err, "cannot read drive health, but tracing goes on");
	if (list->idle_exclusion && !smart->rounds)
		log_line("--smart-exclude %s matches no drive at present", list->idle_exclusion);
	pthread_mutex_lock(&smart->drives.lock);
	drive_table_match(&smart->drives, list->devices, list->count);
	pthread_mutex_unlock(&smart->drives.lock);
	if (round_run(smart, &poller, err) < 0)
		return -1;
	smart->has_had_drives |= smart->drives.drive_count > 0;
	if (!smart->worker.stopping)
		follow_the_missing(smart,
				   smart->last_round_ns
					   ? (double)(now_ns - smart->last_round_ns) / NS_PER_S
					   : 0);
	smart->last_round_ns = now_ns;
	if (list->overflowed)
		return fail(err, "only %d devices are polled; leave some out with --smart-exclude",
			    POLLER_MAX_DRIVES);
	return 0;
}

static int64_t poll_all(void *context)
{
	struct smart *smart = context;
	struct error problem;

	restore_drives(smart);
	if (poll_drives(smart, &problem) == 0 || smart->worker.stopping)
		problem.text[0] = '\0';
	else if (strcmp(problem.text, smart->drives.problem.text) != 0)
		log_line("%s", problem.text);
	pthread_mutex_lock(&smart->drives.lock);
	smart->drives.problem = problem;
	pthread_mutex_unlock(&smart->drives.lock);
	if (smart->has_had_drives)
		round_save_drives(smart);
	return smart->period_ns;
}

static void describe_disk(void *context, struct traced_disk *disk, json_object *object,
			  enum status_detail detail)
{
	struct smart *smart = context;
	int64_t fresh_ns = clock_now_ns() - 2 * smart->period_ns - SMARTCTL_SECONDS * NS_PER_S;

	drive_table_put_disk_json(&smart->drives, object, &disk->info, fresh_ns,
				  slowness_of(smart->services.slowness, disk).slow);
}

static void describe_host(void *context, json_object *object, enum status_detail detail)
{
	struct smart *smart = context;
	struct error problem;
	size_t waiting = history_store_state(&smart->store, &problem);

	pthread_mutex_lock(&smart->drives.lock);
	if (smart->drives.problem.text[0])
		problem = smart->drives.problem;
	pthread_mutex_unlock(&smart->drives.lock);
	json_put_text(object, "smart_problem", problem.text[0] ? problem.text : NULL);
	json_put_count(object, "smart_backlog", waiting);
	drive_table_put_json(&smart->drives, object, detail >= STATUS_FIGURES);
}

void smart_init(struct smart *smart, struct disk_table *table, struct smart_services services,
		int64_t period_ns, const struct risk_models *models, struct device_choice choice)
{
	static const struct stage_ops ops = {.describe_disk = describe_disk,
					     .describe_host = describe_host};

	smart->worker = (struct worker){"blkcast-smart", 0, -1, poll_all, smart};
	smart->services = services;
	smart->period_ns = period_ns;
	smart->models = models;
	smart->choice = choice;
	history_store_init(&smart->store, services.state_dir);
	pthread_mutex_init(&smart->drives.lock, NULL);
	disk_table_add_stage(table, &smart->stage, &ops, smart);
}

int smart_start(struct smart *smart, struct error *err)
{
	return worker_start(&smart->store.worker, err) < 0 ? -1 : worker_start(&smart->worker, err);
}

void smart_free(struct smart *smart)
{
	drive_table_free(&smart->drives);
	history_store_free(&smart->store);
}
