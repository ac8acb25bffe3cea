/* A drive's health as JSON, the same in `status`, events and `smart check`. */
#ifndef AGENT_SMART_HEALTH_JSON_H
#define AGENT_SMART_HEALTH_JSON_H

#include "base/json.h"
#include "model/failure/health/health.h"
#include "model/failure/input/smartctl.h"

/* Adds `health`, `risk`, `alarm`, `opinions`, `reasons` and `basis`. */
void health_put_json(json_object *object, const struct health *health);

/* Adds `attributes`, decoded. */
void attributes_put_json(json_object *object, const struct reading *reading);

/* For a report that gives nothing to judge: says why, as the one reason of an `unknown`. */
void health_explain_no_data(struct health *health, const struct smartctl_report *report);

#endif
