#include "agent/smart/drive_file.h"

#include <string.h>

#include "agent/smart/drive_identity.h"
#include "agent/smart/health_json.h"
#include "agent/smart/reading_text.h"

static json_object *device_json(const struct smart_device *device)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "name", device->name);
	json_put_text(object, "type", device->type);
	json_put_flag(object, "named", device->named);
	return object;
}

static struct smart_device device_in(json_object *object)
{
	struct smart_device device = {.named = json_object_get_boolean(json_at(object, "/named"))};

	snprintf(device.name, sizeof(device.name), "%s", json_text_at(object, "/name"));
	snprintf(device.type, sizeof(device.type), "%s", json_text_at(object, "/type"));
	return device;
}

static json_object *drive_json(const struct drive_table *table, const struct smart_drive *drive)
{
	json_object *object = json_object_new_object(), *paths = json_object_new_array();

	reading_put_json(object, &drive->reading);
	health_put_json(object, &drive->health);
	json_put_text(object, "announced", health_name(drive->announced));
	json_put_flag(object, "alarm_announced", drive->alarm_announced);
	json_put_figure(object, "missing_s", drive->is_missing ? drive->missing_s : NAN);
	json_object_object_add(object, "device", device_json(&drive->device));
	for (size_t i = 0; i < table->path_count; i++) {
		if (table->paths[i].drive != drive)
			continue;
		json_object *path = device_json(&table->paths[i].device);
		json_put_text(path, "polled_as", table->paths[i].type);
		json_object_array_add(paths, path);
	}
	json_object_object_add(object, "paths", paths);
	return object;
}

json_object *drive_file_make(const struct drive_table *table)
{
	json_object *file = json_object_new_object(), *drives = json_object_new_array();

	for (size_t i = 0; i < table->drive_count; i++)
		json_object_array_add(drives, drive_json(table, table->drives[i]));
	json_put_count(file, "version", 1);
	json_object_object_add(file, "drives", drives);
	return file;
}

static enum health_level level_named(const char *name)
{
	enum health_level level = HEALTH_FAILING;

	while (level != HEALTH_UNKNOWN && strcmp(name, health_name(level)) != 0)
		level--;
	return level;
}

static void restore_health(struct health *health, json_object *object)
{
	json_object *reasons = json_at(object, "/reasons");
	double risk = json_number_at(object, "/risk");

	health->level = level_named(json_text_at(object, "/health"));
	for (size_t i = 0; i < json_length(reasons); i++)
		health_add(health, health->level, "%s",
			   json_text_at(json_object_array_get_idx(reasons, i), ""));
	snprintf(health->basis, sizeof(health->basis), "%s", json_text_at(object, "/basis"));
	health->has_risk = risk >= 0 && risk <= 1;
	health->risk = health->has_risk ? risk : 0;
	health->alarm = json_object_get_boolean(json_at(object, "/alarm"));
}

static void restore_drive(struct drive_table *table, struct smart_drive *drive, json_object *object)
{
	json_object *paths = json_at(object, "/paths");
	double missing_s = json_number_at(object, "/missing_s");

	restore_health(&drive->health, object);
	drive->announced = level_named(json_text_at(object, "/announced"));
	drive->alarm_announced = json_object_get_boolean(json_at(object, "/alarm_announced"));
	drive->is_missing = missing_s >= 0;
	drive->missing_s = drive->is_missing ? missing_s : 0;
	drive->device = device_in(json_at(object, "/device"));
	for (size_t i = 0; i < json_length(paths); i++) {
		json_object *entry = json_object_array_get_idx(paths, i);
		struct smart_device device = device_in(entry);
		struct smart_path *path = drive_table_path(table, &device);

		if (!path || path->drive)
			continue;
		path->drive = drive;
		snprintf(path->type, sizeof(path->type), "%s", json_text_at(entry, "/polled_as"));
	}
}

void drive_file_restore(struct drive_table *table, json_object *file)
{
	json_object *drives = json_at(file, "/drives");
	size_t read_since = table->drive_count;
	struct reading reading;

	for (size_t i = 0; i < json_length(drives) && table->drive_count < DRIVE_TABLE_MAX_DRIVES;
	     i++) {
		json_object *object = json_object_array_get_idx(drives, i);

		reading_from_json(&reading, object);
		bool is_wanted = reading.count > 0;
		for (size_t at = 0; at < read_since; at++)
			is_wanted &= !identity_allows(&table->drives[at]->reading, &reading);
		struct smart_drive *drive = is_wanted ? drive_table_add(table, &reading) : NULL;
		if (drive)
			restore_drive(table, drive, object);
	}
}
