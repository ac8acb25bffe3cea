/* The SMART counters of media errors, such as reallocated sectors, for each kind of drive. */
#ifndef MODEL_FAILURE_MEDIA_H
#define MODEL_FAILURE_MEDIA_H

#include "model/failure/reading.h"

struct media_counter {
	const char *name, *label;
	bool hard_disks_only; /* on an SSD that attribute number may mean something else */
	double warning_count; /* from this count, warn unless the history shows it to be old */
	bool stands; /* it counts sectors that cannot be read now, so age does not excuse it */
};

/* Ends in a row with no name. */
extern const struct media_counter media_counters[];

static inline bool media_counter_applies(const struct media_counter *counter, enum drive_kind kind)
{
	return !counter->hard_disks_only || kind == DRIVE_HARD_DISK;
}

/* Whether the reading has any counter that applies to its kind of drive. */
bool media_is_counted(const struct reading *reading);

/* NULL if that attribute does not count media errors on this kind of drive. */
const struct media_counter *media_counter_named(const char *name, enum drive_kind kind);

#endif
