#include "agent/smart/drive_json.h"

#include <string.h>

#include "agent/smart/drive_identity.h"
#include "agent/smart/health_json.h"
#include "base/clock.h"

/* A drive, or a path that has given no reading. Either may be NULL, but not both. */
struct entry {
	const struct smart_drive *drive;
	const struct smart_path *path; /* the one that did best */
};

/* Its model and serial number, and where those are not enough, its device. */
struct smart_id {
	char text[(size_t)2 * READING_TEXT_BYTES + sizeof(struct smart_device) + 32];
};

static struct entry entry_of(const struct drive_table *table, const struct smart_drive *drive)
{
	struct entry entry = {drive};

	for (const struct smart_path *path = table->paths; path < table->paths + table->path_count;
	     path++)
		if (path->drive == drive && (!entry.path || path->outcome > entry.path->outcome ||
					     (path->outcome == entry.path->outcome &&
					      smart_device_equal(&path->device, &drive->device))))
			entry.path = path;
	return entry;
}

static struct entry entry_at(const struct drive_table *table, const struct smart_path *path)
{
	return path->drive ? entry_of(table, path->drive) : (struct entry){NULL, path};
}

static const struct smart_device *device_of(struct entry entry)
{
	return entry.path ? &entry.path->device : &entry.drive->device;
}

/* Sleep is no news, so any verdict outlasts it. Only a bad one outlasts silence. */
static struct health health_of(struct entry entry)
{
	enum poll_outcome outcome = entry.path ? entry.path->outcome : POLL_FAILED;
	struct health health = {.basis = "no data"};

	if (entry.drive && (outcome == POLL_READ || outcome == POLL_NOT_YET ||
			    (!entry.path && !entry.drive->is_missing)))
		return entry.drive->health;
	const char *note = entry.path ? entry.path->note : "smartctl no longer finds the drive";
	if (entry.drive && outcome == POLL_ASLEEP && entry.drive->health.level == HEALTH_OK) {
		health = entry.drive->health;
		health_add(&health, HEALTH_UNKNOWN, "this is from its last report: %s", note);
		return health;
	}
	if (*note)
		health_add(&health, HEALTH_UNKNOWN, "%s", note);
	if (entry.drive)
		health_keep_bad_news(&health, &entry.drive->health);
	return health;
}

/* How many twins that are in its place come before it. One that is present comes first. */
static size_t rank_in_place(const struct drive_table *table, const struct smart_drive *drive)
{
	size_t rank = 0;
	bool passed = false;

	for (size_t i = 0; i < table->drive_count; i++) {
		const struct smart_drive *other = table->drives[i];

		if (other == drive) {
			passed = true;
		} else if (identity_same_label(&other->reading, &drive->reading)) {
			struct entry twin = entry_of(table, other);

			rank += smart_device_equal(device_of(twin), &drive->device) &&
				(twin.path || !passed);
		}
	}
	return rank;
}

static struct smart_id id_of(const struct drive_table *table, struct entry entry)
{
	const char *model = entry.drive ? entry.drive->reading.model : "";
	const char *serial = entry.drive ? entry.drive->reading.serial : "";
	bool placed = !*serial || drive_table_has_twin(table, entry.drive);
	size_t rank = entry.path ? 0 : rank_in_place(table, entry.drive);
	struct smart_id id;
	size_t length = (size_t)snprintf(id.text, sizeof(id.text), "%s%s%s%s%s%s%s", model,
					 *model ? " " : "", serial, placed ? "@" : "",
					 placed ? device_of(entry)->name : "", placed ? ":" : "",
					 placed ? device_of(entry)->type : "");

	if (rank)
		snprintf(id.text + length, sizeof(id.text) - length, "#%zu", rank);
	return id;
}

static void put_entry(json_object *object, struct entry entry)
{
	struct health health = health_of(entry);

	json_put_text(object, "device", device_of(entry)->name);
	json_put_text(object, "type", entry.path ? entry.path->type : device_of(entry)->type);
	json_put_text(object, "model", entry.drive ? entry.drive->reading.model : "");
	json_put_text(object, "serial", entry.drive ? entry.drive->reading.serial : "");
	health_put_json(object, &health);
}

void drive_put_json(json_object *object, const struct drive_table *table,
		    const struct smart_drive *drive)
{
	put_entry(object, entry_of(table, drive));
}

static json_object *paths_json(const struct drive_table *table, struct entry entry)
{
	json_object *paths = json_object_new_array();

	for (const struct smart_path *path = table->paths; path < table->paths + table->path_count;
	     path++) {
		if (entry.drive ? path->drive != entry.drive : path != entry.path)
			continue;
		json_object *object = json_object_new_object();
		json_put_text(object, "device", path->device.name);
		json_put_text(object, "type", path->type);
		json_put_flag(object, "poll_failed", path->outcome == POLL_FAILED);
		json_object_array_add(paths, object);
	}
	return paths;
}

static json_object *entry_json(const struct drive_table *table, struct entry entry,
			       bool with_attributes)
{
	static const struct reading none;
	enum poll_outcome outcome = entry.path ? entry.path->outcome : POLL_NOT_YET;
	json_object *object = json_object_new_object();

	json_put_text(object, "id", id_of(table, entry).text);
	put_entry(object, entry);
	json_object_object_add(object, "paths", paths_json(table, entry));
	json_put_flag(object, "poll_failed", outcome == POLL_FAILED);
	json_put_flag(object, "asleep", outcome == POLL_ASLEEP);
	json_put_flag(object, "missing", !entry.path && entry.drive->is_missing);
	json_put_figure(object, "age_s",
			outcome == POLL_NOT_YET
				? NAN
				: (double)(clock_now_ns() - entry.path->polled_at_ns) / NS_PER_S);
	if (with_attributes)
		attributes_put_json(object, entry.drive && outcome == POLL_READ
						    ? &entry.drive->reading
						    : &none);
	return object;
}

void drive_table_put_json(struct drive_table *table, json_object *status, bool with_attributes)
{
	json_object *drives = json_object_new_array();

	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < table->path_count; i++) {
		struct entry entry = entry_at(table, &table->paths[i]);

		if (entry.path == &table->paths[i])
			json_object_array_add(drives, entry_json(table, entry, with_attributes));
	}
	for (size_t i = 0; i < table->drive_count; i++) {
		struct entry entry = entry_of(table, table->drives[i]);

		if (!entry.path)
			json_object_array_add(drives, entry_json(table, entry, with_attributes));
	}
	pthread_mutex_unlock(&table->lock);
	json_object_object_add(status, "drives", drives);
}

/*
 * Whether a traced disk is what the path leads to, or a namespace of it. A name can pass to another
 * drive between polls, so where there is a serial number that decides.
 */
static bool leads_to(const struct smart_path *path, const struct disk *disk)
{
	const char *serial = path->drive ? path->drive->reading.serial : "";

	if (disk->serial.text[0] && *serial && strncmp(disk->name, "nvme", 4) == 0)
		return strcmp(disk->serial.text, serial) == 0;
	return strcmp(basename(path->device.name), disk->name) == 0 &&
	       path->polled_at_ns >= disk->seen_since_ns;
}

void drive_table_put_disk_json(struct drive_table *table, json_object *device,
			       const struct disk *disk, int64_t fresh_ns, bool lastingly_slow)
{
	struct health health = {.basis = "no data"};
	struct smart_id id = {""};

	pthread_mutex_lock(&table->lock);
	for (const struct smart_path *path = table->paths; path < table->paths + table->path_count;
	     path++) {
		if (!leads_to(path, disk))
			continue;
		struct entry entry = entry_at(table, path);
		struct health found = health_of(entry);
		bool is_fresh = path->outcome != POLL_NOT_YET && path->polled_at_ns > fresh_ns;
		if (found.level >= health.level && (is_fresh || found.level > HEALTH_OK)) {
			health = found;
			id = id_of(table, entry);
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
