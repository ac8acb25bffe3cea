#include "agent/smart/smart.h"

#include <stdlib.h>
#include <string.h>

#include "agent/helper/smartctl.h"
#include "agent/smart/drive_history.h"
#include "agent/smart/drive_json.h"
#include "agent/smart/health_event.h"
#include "agent/smart/health_json.h"
#include "base/clock.h"
#include "base/log.h"

struct round {
	struct smart *smart;
	struct smart_device devices[POLLER_MAX_DRIVES];
	struct drive_history history;
	struct error problem;
	int64_t began_ns;
	bool waiting[POLLER_MAX_DRIVES]; /* to be assessed once all have answered */
};

/* The same trouble would otherwise be logged at every poll. */
static void note_problem(struct round *round, const char *what, const struct error *err)
{
	struct error before = round->problem;

	error_format(&round->problem, "%s: %s", what, err->text);
	if (!before.text[0] && strcmp(round->smart->drives.problem.text, round->problem.text) != 0)
		log_line("%s", round->problem.text);
}

static void assess(struct round *round, struct smart_drive *drive)
{
	bool shared = drive_table_serial_is_shared(&round->smart->drives, drive);
	struct error err;

	if (drive_history_add(&round->history, &drive->reading, shared, &err) < 0)
		note_problem(round, "SMART history is not being kept", &err);
	risk_assess(&drive->health, round->smart->models, round->history.readings,
		    round->history.count);
}

static void publish(struct smart *smart, size_t index, struct smart_drive *drive)
{
	health_event_raise(smart->services.events, drive);
	pthread_mutex_lock(&smart->drives.lock);
	smart->drives.drives[index] = *drive;
	pthread_mutex_unlock(&smart->drives.lock);
}

/* Whether another name had this drive's serial number, and has not given it in this round. */
static bool may_have_moved(const struct round *round, const struct smart_drive *from,
			   const struct smart_drive *drive)
{
	return drives_share_serial(from, drive) &&
	       (from->polled_at_ns < round->began_ns || !from->reading.count);
}

static void take_reading(struct round *round, size_t index, const struct reading *reading,
			 struct smart_drive *drive)
{
	struct smart *smart = round->smart;
	bool is_new = strcmp(drive->serial, reading->serial) != 0;

	if (is_new) {
		drive->announced = HEALTH_UNKNOWN;
		drive->alarm_announced = false;
	}
	memcpy(drive->model, reading->model, sizeof(drive->model));
	memcpy(drive->serial, reading->serial, sizeof(drive->serial));
	drive->reading = *reading;
	for (size_t i = 0; is_new && i < smart->drives.count; i++)
		round->waiting[index] |= may_have_moved(round, &smart->drives.drives[i], drive);
}

static void take_report(void *context, size_t index, const struct smartctl_report *report,
			const char *problem)
{
	struct round *round = context;
	struct smart *smart = round->smart;
	struct smart_drive drive = smart->drives.drives[index];

	drive.health = (struct health){.basis = "no data"};
	drive.polled_at_ns = clock_now_ns();
	drive.reading.count = 0;
	/* One that has never given a reading, such as a RAID volume, has none to give. */
	drive.poll_failed =
		!report || (!report->reading.count && !report->asleep && drive.serial[0]);
	if (report && report->reading.count)
		take_reading(round, index, &report->reading, &drive);
	if (drive.reading.count && !round->waiting[index])
		assess(round, &drive);
	if (report && !round->waiting[index])
		health_explain_no_data(&drive.health, report);
	if (!report)
		health_add(&drive.health, HEALTH_UNKNOWN, "%s", problem);
	publish(smart, index, &drive);
}

/* Only now can a drive that has changed its name be told from another with its serial number. */
static void assess_the_waiting(struct round *round)
{
	struct smart *smart = round->smart;

	for (size_t index = 0; index < smart->drives.count && !smart->worker.stopping; index++) {
		if (!round->waiting[index])
			continue;
		struct smart_drive drive = smart->drives.drives[index];

		pthread_mutex_lock(&smart->drives.lock);
		for (size_t i = 0; i < smart->drives.count; i++)
			if (may_have_moved(round, &smart->drives.drives[i], &drive))
				smart->drives.drives[i].model[0] =
					smart->drives.drives[i].serial[0] = '\0';
		pthread_mutex_unlock(&smart->drives.lock);
		assess(round, &drive);
		publish(smart, index, &drive);
	}
}

static void poll_drives(struct round *round)
{
	struct smart *smart = round->smart;
	struct poller poller = {smart->services.helper, &smart->worker.stopping};
	struct error err;
	int count = poller_scan(&poller, round->devices, &err);

	if (count < 0) {
		note_problem(round, "cannot read drive health, but tracing goes on", &err);
		return;
	}
	pthread_mutex_lock(&smart->drives.lock);
	drive_table_match(&smart->drives, round->devices, (size_t)count);
	pthread_mutex_unlock(&smart->drives.lock);
	if (count == 0)
		return;
	if (drive_history_open(&round->history, smart->services.state_dir, &err) < 0)
		note_problem(round, "SMART history is not being kept", &err);
	round->began_ns = clock_now_ns();
	poller_poll(&poller, round->devices, (size_t)count, take_report, round);
	assess_the_waiting(round);
	drive_history_close(&round->history, round->problem.text[0]);
}

static int64_t poll_all(void *context)
{
	struct round *round = calloc(1, sizeof(*round));
	struct smart *smart = context;

	if (round) {
		round->smart = smart;
		poll_drives(round);
		pthread_mutex_lock(&smart->drives.lock);
		smart->drives.problem = round->problem;
		pthread_mutex_unlock(&smart->drives.lock);
	}
	free(round);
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
	drive_table_put_json(&((struct smart *)context)->drives, object, detail >= STATUS_FIGURES);
}

void smart_init(struct smart *smart, struct disk_table *table, struct smart_services services,
		int64_t period_ns, const struct risk_models *models)
{
	static const struct stage_ops ops = {.describe_disk = describe_disk,
					     .describe_host = describe_host};

	smart->worker = (struct worker){"blkcast-smart", 0, -1, poll_all, smart};
	smart->services = services;
	smart->period_ns = period_ns;
	smart->models = models;
	pthread_mutex_init(&smart->drives.lock, NULL);
	disk_table_add_stage(table, &smart->stage, &ops, smart);
}
