/* A fleet's throughput and latency, read from CSV files. */
#ifndef MODEL_PEERS_HISTORY_H
#define MODEL_PEERS_HISTORY_H

#include "base/error.h"
#include "model/peers/peers.h"

#define FLEET_MAX_ROWS 100000000
#define FLEET_MAX_DISKS 1000000
#define FLEET_MAX_NAME_BYTES 255

struct fleet_disk {
	const char *host, *model, *name; /* the model is "" if the file has no such column */
	bool is_volume;			 /* by its model, it has no peers */
	uint32_t group; /* shared by the disks of one host and model, once sorted */
	uint32_t index;
};

struct fleet_row {
	uint32_t time_s, disk;
	struct peer_sample sample;
};

/* Zero it to start. */
struct fleet_history {
	struct fleet_disk **disks;
	struct fleet_row *rows;
	size_t disk_count, row_count;

	size_t disk_room, row_room;
	void *by_name;
};

/* Adds a file's rows, which may be in any order. docs/peers.md gives the format. */
int fleet_history_read(struct fleet_history *history, const char *path, struct error *err);

/* After the last file. Puts the disks in order of name, and the rows by group and then time. */
int fleet_history_sort(struct fleet_history *history, struct error *err);

void fleet_history_free(struct fleet_history *history);

#endif
