#include "agent/smart/drive_table.h"

#include <stdlib.h>
#include <string.h>

#include "agent/smart/drive_identity.h"

static struct smart_path *find_path(struct drive_table *table, const struct smart_device *device)
{
	for (size_t i = 0; i < table->path_count; i++)
		if (smart_device_equal(&table->paths[i].device, device))
			return &table->paths[i];
	return NULL;
}

struct smart_path *drive_table_path(struct drive_table *table, const struct smart_device *device)
{
	struct smart_path *path = find_path(table, device);

	if (path || table->path_count == POLLER_MAX_DRIVES)
		return path;
	path = &table->paths[table->path_count++];
	*path = (struct smart_path){*device};
	memcpy(path->type, device->type, sizeof(path->type));
	return path;
}

void drive_table_match(struct drive_table *table, const struct smart_device *devices, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->path_count; i++)
		for (size_t at = 0; at < count; at++)
			if (smart_device_equal(&table->paths[i].device, &devices[at])) {
				table->paths[kept++] = table->paths[i];
				break;
			}
	table->path_count = kept;
	for (size_t i = 0; i < count; i++) {
		struct smart_path *at = drive_table_path(table, &devices[i]), path = *at;

		path.device = devices[i];
		if (!smart_device_may_be(&path.device, path.type))
			memcpy(path.type, path.device.type, sizeof(path.type));
		*at = table->paths[i];
		table->paths[i] = path;
	}
}

struct smart_drive *drive_table_add(struct drive_table *table, const struct reading *reading)
{
	struct smart_drive *least = NULL;

	for (size_t i = 0; table->drive_count == DRIVE_TABLE_MAX_DRIVES && i < table->drive_count;
	     i++)
		if (!drive_table_count_paths(table, table->drives[i], POLL_NOT_YET) &&
		    (!least || table->drives[i]->health.level < least->health.level))
			least = table->drives[i];
	if (least)
		drive_table_remove(table, least);
	struct smart_drive *drive =
		table->drive_count < DRIVE_TABLE_MAX_DRIVES ? calloc(1, sizeof(*drive)) : NULL;
	if (!drive)
		return NULL;
	drive->reading = *reading;
	drive->health = (struct health){.basis = "no data"};
	return table->drives[table->drive_count++] = drive;
}

void drive_table_remove(struct drive_table *table, struct smart_drive *drive)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->drive_count; i++)
		if (table->drives[i] != drive)
			table->drives[kept++] = table->drives[i];
	table->drive_count = kept;
	recent_days_free(&drive->days);
	free(drive);
}

void drive_table_free(struct drive_table *table)
{
	table->path_count = 0;
	for (size_t i = 0; i < table->drive_count; i++) {
		recent_days_free(&table->drives[i]->days);
		free(table->drives[i]);
	}
	table->drive_count = 0;
}

size_t drive_table_count_paths(const struct drive_table *table, const struct smart_drive *drive,
			       enum poll_outcome least)
{
	size_t count = 0;

	for (size_t i = 0; i < table->path_count; i++)
		count += table->paths[i].drive == drive && table->paths[i].outcome >= least;
	return count;
}

bool drive_table_has_twin(const struct drive_table *table, const struct smart_drive *drive)
{
	for (size_t i = 0; i < table->drive_count; i++)
		if (table->drives[i] != drive &&
		    identity_same_label(&table->drives[i]->reading, &drive->reading))
			return true;
	return false;
}

bool drive_table_is_shared(const struct drive_table *table, const struct smart_drive *drive)
{
	for (size_t i = 0; i < table->path_count; i++) {
		const struct smart_drive *other = table->paths[i].drive;

		if (other && other != drive && identity_allows(&other->reading, &drive->reading))
			return true;
	}
	return false;
}
