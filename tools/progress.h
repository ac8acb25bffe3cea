/* Progress on standard error: one line kept up to date on a terminal, and an odd line in a log. */
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct progress {
	int64_t next_ns, gap_ns;
	bool in_place, line_open;
};

struct progress progress_begin(void);

/* For when another program shares the terminal. */
struct progress progress_begin_in_lines(void);

/* Cheap enough to call often: most calls print nothing. */
PRINTF_LIKE(2) void progress_show(struct progress *progress, const char *format, ...);
void progress_end(struct progress *progress);

#endif
