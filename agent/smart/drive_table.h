/* The drives that smartctl finds, what each last said, and how to tell them apart. */
#ifndef AGENT_SMART_DRIVE_TABLE_H
#define AGENT_SMART_DRIVE_TABLE_H

#include <pthread.h>

#include "agent/disk/inventory.h"
#include "agent/smart/poller.h"
#include "model/failure/health/health.h"

/* Its model and serial number, and where those are not enough, its device. */
struct smart_id {
	char text[(size_t)2 * READING_TEXT_BYTES + sizeof(struct smart_device) + 4];
};

struct smart_drive {
	struct smart_device device;
	char model[READING_TEXT_BYTES], serial[READING_TEXT_BYTES];
	struct health health;
	struct reading reading; /* the latest; empty if it gave none */
	enum health_level announced;
	bool alarm_announced;
	bool poll_failed; /* it hung, or gave nothing where it should have */
	int64_t polled_at_ns;
};

/* The SMART thread takes the lock to write, and other threads take it to read. */
struct drive_table {
	pthread_mutex_t lock;
	struct error problem; /* that the last round met, or empty */
	struct smart_drive drives[POLLER_MAX_DRIVES];
	size_t count;
};

/* Puts the drives in the order of a scan. Each keeps its entry, and so what was last announced. */
void drive_table_match(struct drive_table *table, const struct smart_device *devices, size_t count);

/* Whether two devices give the same model and serial number. */
bool drives_share_serial(const struct smart_drive *a, const struct smart_drive *b);
bool drive_table_serial_is_shared(const struct drive_table *table, const struct smart_drive *drive);
struct smart_id drive_table_id(const struct drive_table *table, const struct smart_drive *drive);

/* Whether a traced disk is that drive, or a namespace of it. */
bool drive_is_disk(const struct smart_drive *drive, const struct disk *disk);

#endif
