/*
 * The SMART thread: polls every drive, keeps its history, judges it, and raises an event on a
 * change.
 */
#ifndef AGENT_SMART_SMART_H
#define AGENT_SMART_SMART_H

#include "agent/core/disk_table.h"
#include "agent/core/worker.h"
#include "agent/smart/health_json.h"
#include "agent/smart/history_db.h"
#include "agent/smart/poller.h"
#include "model/failure/health/risk.h"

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

/* Zero it, and it knows of no drive. */
struct smart {
	struct worker worker;
	struct fleet *fleet;
	const struct risk_models *models;
	int64_t period_ns;

	pthread_mutex_t lock; /* for what follows */
	struct error problem; /* that the last round met, or empty */
	struct smart_drive drives[POLLER_MAX_DRIVES];
	size_t count;
};

/* Stop it through its worker. */
int smart_start(struct smart *smart, struct fleet *fleet, int64_t period_ns,
		const struct risk_models *models, struct error *err);

/* The health of the drive that a traced disk is, or is a namespace of. */
void smart_health_of(struct smart *smart, const struct disk *disk, struct health *health,
		     struct smart_id *id);

/* Adds `smart_problem`, and `drives`: all, also those behind a RAID controller, which are not
 * traced. */
void smart_put_json(struct smart *smart, json_object *status, bool with_attributes);

#endif
