#include "agent/smart/smart.h"

#include <stdlib.h>
#include <string.h>

#include "agent/helper/smartctl.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/quarantine.h"

struct round {
	struct smart *smart;
	struct smart_device devices[POLLER_MAX_DRIVES];
	struct drive_archive
		*archive; /* NULL if it cannot be opened: drives are then judged alone */
	struct reading readings[RISK_JUDGED_DAYS + 3];
	size_t reading_count;
	struct error problem;
	int64_t began_ns;
	bool waiting[POLLER_MAX_DRIVES]; /* to be judged once all have answered */
};

/* The same trouble would otherwise be logged at every poll. */
static void complain(struct round *round, const char *what, const struct error *err)
{
	struct error before = round->problem;

	error_format(&round->problem, "%s: %s", what, err->text);
	if (!before.text[0] && strcmp(round->smart->problem.text, round->problem.text) != 0)
		log_line("%s", round->problem.text);
}

/* Under the lock. Drives keep their entries, and so what was last announced, from poll to poll. */
static void match_devices(struct smart *smart, const struct smart_device *devices, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		while (at < smart->count &&
		       memcmp(&smart->drives[at].device, &devices[i], sizeof(devices[i])) != 0)
			at++;
		if (at >= smart->count) {
			at = smart->count < POLLER_MAX_DRIVES ? smart->count++
							      : POLLER_MAX_DRIVES - 1;
			smart->drives[at] =
				(struct smart_drive){devices[i], .health.basis = "no data"};
		}
		struct smart_drive found = smart->drives[at];
		smart->drives[at] = smart->drives[i];
		smart->drives[i] = found;
	}
	smart->count = count;
}

static int keep_reading(void *context, const struct reading *reading, struct error *err)
{
	struct round *round = context;

	if (round->reading_count + 1 < COUNT_OF(round->readings))
		round->readings[round->reading_count++] = *reading;
	return 0;
}

static bool are_twins(const struct smart_drive *a, const struct smart_drive *b)
{
	return memcmp(&a->device, &b->device, sizeof(a->device)) != 0 &&
	       strcmp(a->serial, b->serial) == 0 && strcmp(a->model, b->model) == 0;
}

static bool serial_is_shared(const struct smart *smart, const struct smart_drive *drive)
{
	for (size_t i = 0; i < smart->count; i++)
		if (are_twins(&smart->drives[i], drive))
			return true;
	return false;
}

/* The past is read before the new reading is added, which would hide the rest of its day. */
static void judge(struct round *round, struct smart_drive *polled)
{
	const struct reading *now = &polled->reading;
	bool shared = serial_is_shared(round->smart, polled), is_new;
	struct error err;

	round->reading_count = 0;
	int64_t drive = round->archive ? drive_archive_find(round->archive, now, shared, &err) : 0;
	if (drive < 0 ||
	    (drive > 0 &&
	     (drive_archive_each_day(round->archive, drive,
				     now->time_s - (int64_t)RISK_JUDGED_DAYS * SECONDS_A_DAY,
				     keep_reading, round, &err) < 0 ||
	      drive_archive_add(round->archive, drive, now, &is_new, &err) < 0 ||
	      drive_archive_thin(round->archive, drive, &err) < 0)))
		complain(round, "SMART history is not being kept", &err);
	while (round->reading_count &&
	       round->readings[round->reading_count - 1].time_s >= now->time_s)
		round->reading_count--;
	round->readings[round->reading_count++] = *now;
	risk_judge(&polled->health, round->smart->models, round->readings, round->reading_count);
}

static void put_drive(json_object *object, const struct smart_drive *drive)
{
	json_put_text(object, "device", drive->device.name);
	json_put_text(object, "type", drive->device.type);
	json_put_text(object, "model", drive->model);
	json_put_text(object, "serial", drive->serial);
}

/*
 * Not a first `ok`, and not `unknown`: no news is not bad news. A model's alarm is news even for a
 * drive that had a warning, but only once until it is `ok` again.
 */
static void announce(struct smart *smart, struct smart_drive *drive)
{
	enum health_level level = drive->health.level, before = drive->announced;
	bool new_alarm = drive->health.alarm && !drive->alarm_announced;

	if (level == HEALTH_UNKNOWN || (level == before && !new_alarm))
		return;
	drive->announced = level;
	drive->alarm_announced = level != HEALTH_OK && (drive->alarm_announced || new_alarm);
	if (level == HEALTH_OK && before == HEALTH_UNKNOWN)
		return;
	json_object *event = event_new("health", basename(drive->device.name), drive->serial);
	put_drive(event, drive);
	health_put_json(event, &drive->health);
	json_put_text(event, "was", health_name(before));
	events_add(smart->fleet->events, event);
}

static void publish(struct smart *smart, size_t index, struct smart_drive *drive)
{
	announce(smart, drive);
	pthread_mutex_lock(&smart->lock);
	smart->drives[index] = *drive;
	pthread_mutex_unlock(&smart->lock);
}

/* Whether another name had this drive's serial number, and has not given it in this round. */
static bool may_have_moved(const struct round *round, const struct smart_drive *from,
			   const struct smart_drive *drive)
{
	return are_twins(from, drive) &&
	       (from->polled_at_ns < round->began_ns || !from->reading.count);
}

static void take_reading(struct round *round, size_t index, const struct reading *reading,
			 struct smart_drive *drive)
{
	struct smart *smart = round->smart;
	bool is_newcomer = strcmp(drive->serial, reading->serial) != 0;

	if (is_newcomer) {
		drive->announced = HEALTH_UNKNOWN;
		drive->alarm_announced = false;
	}
	memcpy(drive->model, reading->model, sizeof(drive->model));
	memcpy(drive->serial, reading->serial, sizeof(drive->serial));
	drive->reading = *reading;
	for (size_t i = 0; is_newcomer && i < smart->count; i++)
		round->waiting[index] |= may_have_moved(round, &smart->drives[i], drive);
}

static void take_report(void *context, size_t index, const struct smartctl_report *report,
			const char *problem)
{
	struct round *round = context;
	struct smart *smart = round->smart;
	struct smart_drive drive = smart->drives[index];

	drive.health = (struct health){.basis = "no data"};
	drive.polled_at_ns = clock_now_ns();
	drive.reading.count = 0;
	/* One that has never given a reading, such as a RAID volume, has none to give. */
	drive.poll_failed =
		!report || (!report->reading.count && !report->asleep && drive.serial[0]);
	if (report && report->reading.count)
		take_reading(round, index, &report->reading, &drive);
	if (drive.reading.count && !round->waiting[index])
		judge(round, &drive);
	if (report && !round->waiting[index])
		health_explain_silence(&drive.health, report);
	if (!report)
		health_add(&drive.health, HEALTH_UNKNOWN, "%s", problem);
	publish(smart, index, &drive);
}

/* Only now can a drive that has changed its name be told from a twin. */
static void judge_the_waiting(struct round *round)
{
	struct smart *smart = round->smart;

	for (size_t index = 0; index < smart->count && !smart->worker.stopping; index++) {
		if (!round->waiting[index])
			continue;
		struct smart_drive drive = smart->drives[index];

		pthread_mutex_lock(&smart->lock);
		for (size_t i = 0; i < smart->count; i++)
			if (may_have_moved(round, &smart->drives[i], &drive))
				smart->drives[i].model[0] = smart->drives[i].serial[0] = '\0';
		pthread_mutex_unlock(&smart->lock);
		judge(round, &drive);
		publish(smart, index, &drive);
	}
}

/* A journal belongs to its database, and would be played into the next one. */
static void set_history_aside(void)
{
	char aside[ASIDE_BYTES], journal[ASIDE_BYTES + 16];

	if (set_aside(ARCHIVE_NAME, aside) < 0) {
		log_line("the SMART history is damaged, and cannot be set aside: %m");
		return;
	}
	snprintf(journal, sizeof(journal), "%s-journal", aside);
	rename(ARCHIVE_NAME "-journal", journal);
	log_line("the SMART history is damaged; kept it as %s, and starting afresh", aside);
}

static void poll_drives(struct round *round)
{
	struct smart *smart = round->smart;
	struct poller poller = {smart->fleet->helper, &smart->worker.stopping};
	struct error err;
	int count = poller_scan(&poller, round->devices, &err);

	if (count < 0) {
		complain(round, "cannot read drive health, but tracing goes on", &err);
		return;
	}
	pthread_mutex_lock(&smart->lock);
	match_devices(smart, round->devices, (size_t)count);
	pthread_mutex_unlock(&smart->lock);
	if (count == 0)
		return;
	round->archive = drive_archive_open(ARCHIVE_NAME, true, &err);
	if (!round->archive)
		complain(round, "SMART history is not being kept", &err);
	round->began_ns = clock_now_ns();
	poller_poll(&poller, round->devices, (size_t)count, take_report, round);
	judge_the_waiting(round);
	drive_archive_close(round->archive);
	if (round->problem.text[0] && drive_archive_is_damaged(ARCHIVE_NAME))
		set_history_aside();
}

static int64_t poll_all(void *context)
{
	struct round *round = calloc(1, sizeof(*round));
	struct smart *smart = context;

	if (round) {
		round->smart = smart;
		poll_drives(round);
		pthread_mutex_lock(&smart->lock);
		smart->problem = round->problem;
		pthread_mutex_unlock(&smart->lock);
	}
	free(round);
	return smart->period_ns;
}

int smart_start(struct smart *smart, struct fleet *fleet, int64_t period_ns,
		const struct risk_models *models, struct error *err)
{
	smart->worker = (struct worker){"blkcast-smart", 0, -1, poll_all, smart};
	smart->fleet = fleet;
	smart->period_ns = period_ns;
	smart->models = models;
	return worker_start(&smart->worker, err);
}

/*
 * A name can pass to another drive between polls, so where there is a serial number that decides.
 */
static bool is_drive_of(const struct smart_drive *drive, const struct disk *disk)
{
	if (disk->serial.text[0] && drive->serial[0] && strncmp(disk->name, "nvme", 4) == 0)
		return strcmp(disk->serial.text, drive->serial) == 0;
	return strcmp(basename(drive->device.name), disk->name) == 0 &&
	       drive->polled_at_ns >= disk->seen_since_ns;
}

/* Under the lock. */
static struct smart_id id_of(const struct smart *smart, const struct smart_drive *drive)
{
	bool placed = !drive->serial[0] || serial_is_shared(smart, drive);
	struct smart_id id;

	snprintf(id.text, sizeof(id.text), "%s%s%s%s%s%s%s", drive->model,
		 drive->model[0] ? " " : "", drive->serial, placed ? "@" : "",
		 placed ? drive->device.name : "", placed ? ":" : "",
		 placed ? drive->device.type : "");
	return id;
}

void smart_health_of(struct smart *smart, const struct disk *disk, struct health *health,
		     struct smart_id *id)
{
	int64_t stale_ns = clock_now_ns() - 2 * smart->period_ns - SMARTCTL_SECONDS * NS_PER_S;

	*health = (struct health){.basis = "no data"};
	id->text[0] = '\0';
	pthread_mutex_lock(&smart->lock);
	for (const struct smart_drive *drive = smart->drives; drive < smart->drives + smart->count;
	     drive++) {
		if (drive->polled_at_ns > stale_ns && is_drive_of(drive, disk) &&
		    drive->health.level >= health->level) {
			*health = drive->health;
			*id = id_of(smart, drive);
		}
	}
	pthread_mutex_unlock(&smart->lock);
}

void smart_put_json(struct smart *smart, json_object *status, bool with_attributes)
{
	json_object *drives = json_object_new_array();

	pthread_mutex_lock(&smart->lock);
	for (const struct smart_drive *drive = smart->drives; drive < smart->drives + smart->count;
	     drive++) {
		json_object *object = json_object_new_object();

		json_put_text(object, "id", id_of(smart, drive).text);
		put_drive(object, drive);
		health_put_json(object, &drive->health);
		json_put_flag(object, "poll_failed", drive->poll_failed);
		json_put_figure(object, "age_s",
				drive->polled_at_ns
					? (double)(clock_now_ns() - drive->polled_at_ns) / NS_PER_S
					: NAN);
		if (with_attributes)
			attributes_put_json(object, &drive->reading);
		json_object_array_add(drives, object);
	}
	json_put_text(status, "smart_problem", smart->problem.text[0] ? smart->problem.text : NULL);
	pthread_mutex_unlock(&smart->lock);
	json_object_object_add(status, "drives", drives);
}
