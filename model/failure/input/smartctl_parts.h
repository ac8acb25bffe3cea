/* The parts of the reader of `smartctl --json`. Each adds values to a reading. */
#ifndef MODEL_FAILURE_INPUT_SMARTCTL_PARTS_H
#define MODEL_FAILURE_INPUT_SMARTCTL_PARTS_H

#include "base/json.h"
#include "model/failure/reading.h"

/* Also 7.0 and "7", as other tools rewrite it: to miss a count would be to call a drive well. */
bool smartctl_count(json_object *value, uint64_t *count);

/* The same, by a JSON pointer. NaN if there is none. */
double smartctl_count_at(json_object *root, const char *pointer);

/* Every ATA attribute under its number. */
void smartctl_read_attributes(struct reading *reading, json_object *root);

/* What the attributes and device statistics mean, once the kind of drive has been set. */
void smartctl_read_meanings(struct reading *reading, json_object *root);

/* The self-test log of an ATA, NVMe or SCSI drive. */
void smartctl_read_self_tests(struct reading *reading, json_object *root);

#endif
