#include "agent/smart/drive_json.h"

#include "agent/smart/health_json.h"
#include "base/clock.h"

void drive_put_json(json_object *object, const struct smart_drive *drive)
{
	json_put_text(object, "device", drive->device.name);
	json_put_text(object, "type", drive->device.type);
	json_put_text(object, "model", drive->model);
	json_put_text(object, "serial", drive->serial);
	health_put_json(object, &drive->health);
}

void drive_table_put_json(struct drive_table *table, json_object *status, bool with_attributes)
{
	json_object *drives = json_object_new_array();

	pthread_mutex_lock(&table->lock);
	for (const struct smart_drive *drive = table->drives; drive < table->drives + table->count;
	     drive++) {
		json_object *object = json_object_new_object();

		json_put_text(object, "id", drive_table_id(table, drive).text);
		drive_put_json(object, drive);
		json_put_flag(object, "poll_failed", drive->poll_failed);
		json_put_figure(object, "age_s",
				drive->polled_at_ns
					? (double)(clock_now_ns() - drive->polled_at_ns) / NS_PER_S
					: NAN);
		if (with_attributes)
			attributes_put_json(object, &drive->reading);
		json_object_array_add(drives, object);
	}
	json_put_text(status, "smart_problem", table->problem.text[0] ? table->problem.text : NULL);
	pthread_mutex_unlock(&table->lock);
	json_object_object_add(status, "drives", drives);
}

void drive_table_put_disk_json(struct drive_table *table, json_object *device,
			       const struct disk *disk, int64_t fresh_ns, bool lastingly_slow)
{
	struct health health = {.basis = "no data"};
	struct smart_id id = {""};

	pthread_mutex_lock(&table->lock);
	for (const struct smart_drive *drive = table->drives; drive < table->drives + table->count;
	     drive++) {
		if (drive->polled_at_ns > fresh_ns && drive_is_disk(drive, disk) &&
		    drive->health.level >= health.level) {
			health = drive->health;
			id = drive_table_id(table, drive);
		}
	}
	pthread_mutex_unlock(&table->lock);
	if (lastingly_slow && health.level == HEALTH_UNKNOWN)
		snprintf(health.basis, sizeof(health.basis), "its latency alone");
	if (lastingly_slow)
		health_add(&health, HEALTH_WARNING,
			   "it has been slower than it should be for some time");
	json_put_text(device, "drive", id.text[0] ? id.text : NULL);
	health_put_json(device, &health);
}
