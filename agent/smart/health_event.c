#include "agent/smart/health_event.h"

#include <string.h>

#include "agent/smart/drive_json.h"

/*
 * Not a first `ok`, and not `unknown`: no news is not bad news. A model's alarm is news even for a
 * drive that had a warning, but only once until it is `ok` again.
 */
void health_event_raise(struct events *events, struct smart_drive *drive)
{
	enum health_level level = drive->health.level, before = drive->announced;
	bool new_alarm = drive->health.alarm && !drive->alarm_announced;

	if (level == HEALTH_UNKNOWN || (level == before && !new_alarm))
		return;
	drive->announced = level;
	drive->alarm_announced = level != HEALTH_OK && (drive->alarm_announced || new_alarm);
	if (level == HEALTH_OK && before == HEALTH_UNKNOWN)
		return;
	json_object *event = event_new("health", basename(drive->device.name), drive->serial);
	drive_put_json(event, drive);
	json_put_text(event, "was", health_name(before));
	events_add(events, event);
}
