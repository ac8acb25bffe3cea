#include "bench/emussd/control.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"

#define LONGEST_NS (3600 * NS_PER_S)

static bool parse_time(const char *text, int64_t *ns)
{
	return parse_duration(text, ns) && *ns <= LONGEST_NS;
}

int control_parse(const char *line, struct fault *fault, struct error *err)
{
	char verb[32], time[32], strength[32], extra;
	int words = sscanf(line, "%31s %31s %31s %c", verb, time, strength, &extra);

	*fault = (struct fault){0};
	if (words >= 2 && parse_time(time, &fault->lasts_ns)) {
		fault->kind = FAULT_FREEZE;
		if (words == 2 && strcmp(verb, "freeze") == 0)
			return 0;
		fault->kind = FAULT_SLOW;
		if (words == 3 && strcmp(verb, "slow") == 0 &&
		    parse_time(strength, &fault->latency_ns))
			return 0;
		fault->kind = FAULT_FAIL;
		if (words == 3 && strcmp(verb, "fail") == 0 &&
		    parse_number(strength, &fault->share) && fault->share <= 1)
			return 0;
	}
	return fail(err, "--control: \"%.*s\" is not " CONTROL_SYNTAX ", with times up to 1h",
		    (int)strcspn(line, "\n"), line);
}
