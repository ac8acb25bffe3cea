#include "agent/smart/round.h"

#include <stdlib.h>
#include <string.h>

#include "agent/smart/drive_event.h"
#include "agent/smart/drive_file.h"
#include "agent/smart/drive_identity.h"
#include "agent/smart/health_json.h"
#include "base/clock.h"

enum path_step { POLLING, HOLDING, DONE };

struct round {
	struct smart *smart;
	struct drive_table *table;
	struct smart_device devices[POLLER_MAX_DRIVES]; /* with the types to poll them as */
	enum path_step steps[POLLER_MAX_DRIVES];
	struct reading held[POLLER_MAX_DRIVES]; /* until it is known whose each is */
	struct reading days[RECENT_DAYS_MOST];
};

static bool was_read(const struct round *round, const struct smart_drive *drive)
{
	return drive->read_in_round == round->smart->rounds;
}

/* Stores the reading, which may gain what the drive's past adds to it, and assesses the drive. */
static struct health assess(struct round *round, struct smart_drive *drive, struct reading *reading)
{
	struct history_store *store = &round->smart->store;
	struct polled_reading polled = {*reading, drive_table_is_shared(round->table, drive)};
	struct history_answer stored = history_store_ask(store, &polled);
	bool is_same =
		identity_hours_fit(reading, drive->reading.time_s, reading_hours(&drive->reading));
	struct health health;

	/* An enclosure that gives its own serial number may hold another drive now. */
	if (!is_same)
		recent_days_free(&drive->days);
	bool past_is_to_come = stored.busy && !drive->days.packed;
	reading->kind =
		reading_settle_kind(reading, stored.days ? stored.kind : drive->reading.kind);
	size_t count = recent_days_recall(&drive->days, stored.days, reading, round->days);
	free(stored.days);
	if (count)
		health_carry_forward(reading, &round->days[count - 1]);
	else if (is_same)
		health_carry_forward(reading, &drive->reading);
	polled.reading = round->days[count++] = *reading;
	history_store_add(store, &polled);
	risk_assess(&health, round->smart->models, round->days, count);
	/* Until the history can be read, a verdict from before a restart is the better founded. */
	if (past_is_to_come && is_same && drive->health.level != HEALTH_UNKNOWN)
		return health.level == HEALTH_FAILING ? health : drive->health;
	recent_days_keep(&drive->days, round->days, count);
	return health;
}

/* The drive that the path led to before, if this reading may be of it. */
static struct smart_drive *own_drive(const struct round *round, size_t index)
{
	struct smart_drive *drive = round->table->paths[index].drive;

	return drive && identity_allows(&drive->reading, &round->held[index]) ? drive : NULL;
}

/*
 * Paths that were once seen to differ are not compared again, so twins that grow alike stay apart.
 * Returns NULL for a new drive.
 */
static struct smart_drive *find_drive(const struct round *round, size_t index)
{
	const struct reading *reading = &round->held[index];
	struct smart_drive *own = own_drive(round, index), *moved = NULL;

	if (own)
		return !was_read(round, own) || identity_one_drive(&own->reading, reading) ? own
											   : NULL;
	for (size_t i = 0; i < round->table->drive_count; i++) {
		struct smart_drive *drive = round->table->drives[i];
		bool has_path = drive_table_count_paths(round->table, drive, POLL_NOT_YET);

		if (was_read(round, drive)) {
			if (identity_one_drive(&drive->reading, reading))
				return drive;
		} else if (!moved && identity_has_moved(&drive->reading, reading, has_path)) {
			moved = drive;
		}
	}
	return moved;
}

static void set_outcome(struct smart_path *path, enum poll_outcome outcome, const char *note)
{
	path->outcome = outcome;
	path->polled_at_ns = clock_now_ns();
	snprintf(path->note, sizeof(path->note), "%.*s", (int)sizeof(path->note) - 1, note);
}

void round_save_drives(struct smart *smart)
{
	if (!smart->is_restored)
		return;
	json_object *file = drive_file_make(&smart->drives);
	history_store_save_drives(&smart->store, file);
	json_object_put(file);
}

/* A drive that another path has already given in this round is not assessed again. */
static void take_reading(struct round *round, size_t index)
{
	struct drive_table *table = round->table;
	struct smart_path *path = &table->paths[index];
	struct reading *reading = &round->held[index];
	struct smart_drive *drive = find_drive(round, index);

	round->steps[index] = DONE;
	pthread_mutex_lock(&table->lock);
	path->drive = drive = drive ? drive : drive_table_add(table, reading);
	if (!drive)
		set_outcome(path, POLL_FAILED, "out of memory");
	else if (was_read(round, drive))
		set_outcome(path, POLL_READ, "");
	else if (drive->health.level == HEALTH_UNKNOWN)
		path->outcome = POLL_NOT_YET;
	pthread_mutex_unlock(&table->lock);
	if (!drive || was_read(round, drive))
		return;

	struct health health = assess(round, drive, reading);
	bool was_missing = drive->is_missing;
	bool is_worse = health.level > HEALTH_OK && health.level > drive->health.level;
	pthread_mutex_lock(&table->lock);
	set_outcome(path, POLL_READ, "");
	drive->device = path->device;
	drive->reading = *reading;
	drive->health = health;
	drive->is_missing = false;
	drive->read_in_round = round->smart->rounds;
	/* With the lock, so that whoever sees the verdict in status finds its event too. */
	if (was_missing)
		events_add(round->smart->services.events,
			   drive_event_new("drive_returned", table, drive));
	drive_event_on_health(round->smart->services.events, table, drive);
	pthread_mutex_unlock(&table->lock);
	/* The round's end may be a minute away, and bad news must outlast a crash. */
	if (is_worse)
		round_save_drives(round->smart);
}

/* Whether the path gave its drive's last reading. Paths may tell more or less, so it goes first. */
static bool is_usual_path(const struct round *round, size_t index)
{
	const struct smart_drive *drive = own_drive(round, index);

	return drive && smart_device_equal(&drive->device, &round->table->paths[index].device);
}

/*
 * Only when the other paths that gave this serial number have answered can a new name be told from
 * a second path, or from a twin.
 */
static bool must_wait(const struct round *round, size_t index)
{
	const struct smart_drive *own = own_drive(round, index);

	if (is_usual_path(round, index) || (own && was_read(round, own)))
		return false;
	for (size_t i = 0; i < round->table->path_count; i++) {
		const struct smart_drive *drive = round->table->paths[i].drive;

		if (round->steps[i] == POLLING && drive && !was_read(round, drive) &&
		    identity_allows(&drive->reading, &round->held[index]))
			return true;
	}
	return false;
}

static void take_held_readings(struct round *round)
{
	for (size_t i = 0; i < round->table->path_count; i++)
		if (round->steps[i] == HOLDING && is_usual_path(round, i))
			take_reading(round, i);
	for (size_t i = 0; i < round->table->path_count; i++)
		if (round->steps[i] == HOLDING && !must_wait(round, i))
			take_reading(round, i);
}

static const char *reported_type(const struct reading *reading)
{
	const char *colon = strrchr(reading->place, ':');

	return colon ? colon + 1 : "";
}

/*
 * Autodetection sends commands that can wake a drive, so its result is kept for as long as it
 * works. It stops working if the name passes to another kind of drive: a SAS drive polled as `sat`
 * gives nothing, and a SATA drive polled as `scsi` gives no model. Returns whether it has stopped.
 */
static bool learn_type(struct smart_path *path, const struct smartctl_report *report)
{
	const char *type = reported_type(&report->reading);
	bool was_learned = strcmp(path->type, path->device.type) != 0;

	if (!report->asleep && !report->reading.model[0]) {
		memcpy(path->type, path->device.type, sizeof(path->type));
		return was_learned;
	}
	if (smart_device_may_be(&path->device, type))
		snprintf(path->type, sizeof(path->type), "%s", type);
	return false;
}

/* smartctl's own name for the place leaves out the N of cciss,N. */
static void hold_reading(struct round *round, size_t index, const struct reading *reading)
{
	const struct smart_device *device = &round->table->paths[index].device;
	const char *type = reported_type(reading);
	char place[sizeof(*device)];

	snprintf(place, sizeof(place), "%s:%s",
		 device->named ? basename(device->name) : device->name,
		 device->named || !*type ? device->type : type);
	size_t length = strlen(place);
	round->held[index] = *reading;
	reading_set_text(
		round->held[index].place,
		place + (length < READING_TEXT_BYTES ? 0 : length + 1 - READING_TEXT_BYTES));
	round->steps[index] = HOLDING;
}

static void take_no_reading(struct smart_path *path, const struct smartctl_report *report)
{
	struct health why = {0};

	health_explain_no_data(&why, report);
	/* Something else has the name now, such as a USB stick. */
	if (path->drive && report->reading.model[0] && report->reading.serial[0] &&
	    strcmp(report->reading.serial, path->drive->reading.serial) != 0)
		path->drive = NULL;
	/* One that has never given a reading, such as a RAID volume, has none to give. */
	set_outcome(path,
		    report->asleep			? POLL_ASLEEP
		    : path->drive || path->device.named ? POLL_FAILED
							: POLL_EMPTY,
		    why.reasons[0]);
}

static void take_report(void *context, size_t index, const struct smartctl_report *report,
			const char *problem)
{
	struct round *round = context;
	struct smart_path *path = &round->table->paths[index];

	round->steps[index] = DONE;
	pthread_mutex_lock(&round->table->lock);
	bool wrong_type = report && learn_type(path, report);
	if (!report)
		set_outcome(path, POLL_FAILED, problem);
	else if (!report->reading.count)
		take_no_reading(path, report);
	else if (wrong_type)
		set_outcome(path, POLL_FAILED, "another kind of drive seems to have its name");
	else
		hold_reading(round, index, &report->reading);
	pthread_mutex_unlock(&round->table->lock);
	if (round->steps[index] == HOLDING && round->held[index].kind == DRIVE_NVME)
		device_name_nvme_subsystem(&path->device, round->held[index].wwn);
	take_held_readings(round);
}

/* Only when every path has answered is it known that a drive has no twin. */
static void merge_histories(struct round *round)
{
	for (size_t i = 0; i < round->table->drive_count; i++) {
		struct smart_drive *drive = round->table->drives[i];

		if (drive->is_merged || drive_table_has_twin(round->table, drive) ||
		    drive_table_count_paths(round->table, drive, POLL_READ) < 2)
			continue;
		history_store_add(&round->smart->store,
				  &(struct polled_reading){drive->reading, .merge = true});
		drive->is_merged = true;
	}
}

int round_run(struct smart *smart, const struct poller *poller, struct error *err)
{
	struct round *round = calloc(1, sizeof(*round));
	struct drive_table *table = &smart->drives;

	if (!round)
		return fail_no_memory(err);
	round->smart = smart;
	round->table = table;
	smart->rounds++;
	for (size_t i = 0; i < table->path_count; i++) {
		round->devices[i] = table->paths[i].device;
		memcpy(round->devices[i].type, table->paths[i].type, SMART_TYPE_BYTES);
	}
	poller_poll(poller, round->devices, table->path_count, take_report, round);
	if (!*poller->stopping)
		merge_histories(round);
	free(round);
	return 0;
}
