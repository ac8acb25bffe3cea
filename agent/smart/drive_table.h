/*
 * The paths that are polled, and the drives found at them. A drive may have several paths. It keeps
 * its verdict while they are silent, and for a while after they have gone.
 */
#ifndef AGENT_SMART_DRIVE_TABLE_H
#define AGENT_SMART_DRIVE_TABLE_H

#include <pthread.h>

#include "agent/smart/poller.h"
#include "agent/smart/recent_days.h"

#define DRIVE_TABLE_MAX_DRIVES ((size_t)2 * POLLER_MAX_DRIVES) /* those missing too */

struct smart_drive {
	struct smart_device device; /* the path of its last reading */
	struct reading reading;	    /* that reading */
	struct health health;	    /* as of that reading */
	bool is_missing;	    /* no path was left at the end of a round */

	/* Only for the SMART thread. */
	double missing_s;
	uint64_t read_in_round;
	struct recent_days days;
	enum health_level announced;
	bool alarm_announced;
	bool is_merged; /* its histories have been looked over in this run */
};

/* Of a path's last poll, from the worst to the best. */
enum poll_outcome { POLL_NOT_YET, POLL_FAILED, POLL_EMPTY, POLL_ASLEEP, POLL_READ };

struct smart_path {
	struct smart_device device;
	char type[SMART_TYPE_BYTES]; /* to poll it as: its own, or what autodetection made of that
				      */
	struct smart_drive *drive;   /* NULL until it gives a reading */
	enum poll_outcome outcome;
	char note[200]; /* why it gave none */
	int64_t polled_at_ns;
};

/* The SMART thread takes the lock to write, and other threads take it to read. */
struct drive_table {
	pthread_mutex_t lock;
	struct error problem; /* that the last round met, or empty */
	struct smart_path paths[POLLER_MAX_DRIVES];
	struct smart_drive *drives[DRIVE_TABLE_MAX_DRIVES];
	size_t path_count, drive_count;
};

/* Puts the paths in the order of a scan, and drops the rest. Each keeps what was known of it. */
void drive_table_match(struct drive_table *table, const struct smart_device *devices, size_t count);

/* Finds or adds it. NULL if the table is full. */
struct smart_path *drive_table_path(struct drive_table *table, const struct smart_device *device);

/* If the table is full, the least sick of the missing drives makes room. NULL if that fails. */
struct smart_drive *drive_table_add(struct drive_table *table, const struct reading *reading);

/* It must have no path. */
void drive_table_remove(struct drive_table *table, struct smart_drive *drive);
void drive_table_free(struct drive_table *table);

/* How many of its paths had at least that outcome. */
size_t drive_table_count_paths(const struct drive_table *table, const struct smart_drive *drive,
			       enum poll_outcome least);

/* Whether another drive gives its model and serial number. */
bool drive_table_has_twin(const struct drive_table *table, const struct smart_drive *drive);

/* Whether nothing but its place tells it from a twin that is present. */
bool drive_table_is_shared(const struct drive_table *table, const struct smart_drive *drive);

#endif
