/* What a state directory's report opens on. */
#ifndef TOOLS_REPORT_ATTENTION_H
#define TOOLS_REPORT_ATTENTION_H

#include "tools/report/page.h"

#define ATTENTION_LISTED 30

enum urgency { URGENCY_PAST, URGENCY_SOON, URGENCY_NOW };

struct concern {
	enum urgency urgency;
	char state[32], who[96], text[400];
};

/* Zero it to start. */
struct attention {
	size_t count;				     /* of all that were added */
	struct concern listed[ATTENTION_LISTED + 1]; /* the most urgent first */
};

/* As in "failing", "/dev/sda", "The drive says that it is failing." */
PRINTF_LIKE(5)
void attention_add(struct attention *attention, enum urgency urgency, const char *state,
		   const char *who, const char *format, ...);

void attention_put(FILE *page, const struct attention *attention);

#endif
