#include "agent/smart/drive_event.h"

#include <string.h>

#include "agent/smart/drive_json.h"

json_object *drive_event_new(const char *kind, const struct drive_table *table,
			     const struct smart_drive *drive)
{
	json_object *event = event_new(kind, basename(drive->device.name), drive->reading.serial);

	drive_put_json(event, table, drive);
	return event;
}

/*
 * Not a first `ok`, and not `unknown`: no news is not bad news. A model's alarm is news even for a
 * drive that had a warning, but only once until it is `ok` again.
 */
void drive_event_on_health(struct events *events, const struct drive_table *table,
			   struct smart_drive *drive)
{
	enum health_level level = drive->health.level, before = drive->announced;
	bool new_alarm = drive->health.alarm && !drive->alarm_announced;

	if (level == HEALTH_UNKNOWN || (level == before && !new_alarm))
		return;
	drive->announced = level;
	drive->alarm_announced = level != HEALTH_OK && (drive->alarm_announced || new_alarm);
	if (level == HEALTH_OK && before == HEALTH_UNKNOWN)
		return;
	json_object *event = drive_event_new("health", table, drive);
	json_put_text(event, "was", health_name(before));
	events_add(events, event);
}
