/* Reads the output of `smartctl --json`. */
#ifndef MODEL_FAILURE_INPUT_SMARTCTL_H
#define MODEL_FAILURE_INPUT_SMARTCTL_H

#include "model/failure/reading.h"

#define SMARTCTL_MAX_BYTES (4 << 20)

/* Asked for with `-n standby,N`. No failure sets both of its bits. */
#define SMARTCTL_STANDBY_STATUS 3

struct smartctl_report {
	struct reading reading; /* with no values if the drive gave none */
	bool asleep;
	char message[200]; /* smartctl's first complaint, if any */
};

/*
 * Fails only for text that is not smartctl's JSON. Its exit status is a bit mask that often comes
 * with good data, so what counts is the data.
 */
int smartctl_parse(const char *text, struct smartctl_report *report, struct error *err);
int smartctl_load(const char *path, struct smartctl_report *report, struct error *err);

#endif
