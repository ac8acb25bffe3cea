#include "agent/smart/drive_table.h"

#include <stdio.h>
#include <string.h>

void drive_table_match(struct drive_table *table, const struct smart_device *devices, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = i;

		while (at < table->count &&
		       memcmp(&table->drives[at].device, &devices[i], sizeof(devices[i])) != 0)
			at++;
		if (at >= table->count) {
			at = table->count < POLLER_MAX_DRIVES ? table->count++
							      : POLLER_MAX_DRIVES - 1;
			table->drives[at] =
				(struct smart_drive){devices[i], .health.basis = "no data"};
		}
		struct smart_drive found = table->drives[at];
		table->drives[at] = table->drives[i];
		table->drives[i] = found;
	}
	table->count = count;
}

bool drives_share_serial(const struct smart_drive *a, const struct smart_drive *b)
{
	return memcmp(&a->device, &b->device, sizeof(a->device)) != 0 &&
	       strcmp(a->serial, b->serial) == 0 && strcmp(a->model, b->model) == 0;
}

bool drive_table_serial_is_shared(const struct drive_table *table, const struct smart_drive *drive)
{
	for (size_t i = 0; i < table->count; i++)
		if (drives_share_serial(&table->drives[i], drive))
			return true;
	return false;
}

/*
 * A name can pass to another drive between polls, so where there is a serial number that decides.
 */
bool drive_is_disk(const struct smart_drive *drive, const struct disk *disk)
{
	if (disk->serial.text[0] && drive->serial[0] && strncmp(disk->name, "nvme", 4) == 0)
		return strcmp(disk->serial.text, drive->serial) == 0;
	return strcmp(basename(drive->device.name), disk->name) == 0 &&
	       drive->polled_at_ns >= disk->seen_since_ns;
}

struct smart_id drive_table_id(const struct drive_table *table, const struct smart_drive *drive)
{
	bool placed = !drive->serial[0] || drive_table_serial_is_shared(table, drive);
	struct smart_id id;

	snprintf(id.text, sizeof(id.text), "%s%s%s%s%s%s%s", drive->model,
		 drive->model[0] ? " " : "", drive->serial, placed ? "@" : "",
		 placed ? drive->device.name : "", placed ? ":" : "",
		 placed ? drive->device.type : "");
	return id;
}
