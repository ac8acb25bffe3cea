#include "agent/smart/health_json.h"

/* A healthy drive's risk is too small for a fixed number of places. */
static json_object *json_share(double share)
{
	char text[24];

	snprintf(text, sizeof(text), "%.4g", share);
	return json_object_new_double_s(share, text);
}

static json_object *opinions_json(const struct health *health)
{
	json_object *opinions = json_object_new_object();

	for (size_t i = 0; i < health->opinion_count; i++) {
		json_object *one = json_object_new_object();

		json_object_object_add(one, "risk", json_share(health->opinions[i].risk));
		json_put_flag(one, "alarm", health->opinions[i].alarm);
		json_object_object_add(opinions, health->opinions[i].method, one);
	}
	return opinions;
}

void health_put_json(json_object *object, const struct health *health)
{
	json_object *reasons = json_object_new_array();

	for (size_t i = 0; i < health->count; i++)
		json_object_array_add(reasons, json_object_new_string(health->reasons[i]));
	json_put_text(object, "health", health_name(health->level));
	json_object_object_add(object, "risk", health->has_risk ? json_share(health->risk) : NULL);
	json_put_flag(object, "alarm", health->alarm);
	json_object_object_add(object, "opinions", opinions_json(health));
	json_object_object_add(object, "reasons", reasons);
	json_put_text(object, "basis", health->basis);
}

void health_explain_no_data(struct health *health, const struct smartctl_report *report)
{
	char message[READING_TEXT_BYTES];

	if (health->level != HEALTH_UNKNOWN)
		return;
	reading_set_text(message, report->message);
	if (report->asleep)
		health_add(health, HEALTH_UNKNOWN, "the drive is asleep, and was left so");
	else if (*message)
		health_add(health, HEALTH_UNKNOWN, "smartctl got no health data: %s", message);
	else
		health_add(
			health, HEALTH_UNKNOWN,
			"the report holds no health data, as for a RAID volume, a scan or --info alone");
}

/* smartctl's values are all whole. */
void attributes_put_json(json_object *object, const struct reading *reading)
{
	json_object *attributes = json_object_new_object();

	for (size_t i = 0; i < reading->count; i++)
		if (!isnan(reading_decoded(reading, i)) &&
		    !reading_is_bookkeeping(reading->values[i].name))
			json_put_count(
				attributes, reading->values[i].name,
				(uint64_t)fmin(fmax(reading_decoded(reading, i), 0), 0x1.fffffp63));
	json_object_object_add(object, "attributes", attributes);
}
