/* What a load balancer is told of a disk or a mount point. For any thread; it waits on no disk. */
#ifndef AGENT_SERVE_CHECK_H
#define AGENT_SERVE_CHECK_H

#include "agent/serve/status.h"

struct check {
	bool known;
	unsigned weight; /* in percent, or NO_WEIGHT */
	double slowness; /* 0 unless a disk is sick; infinite for one that has vanished */
};

/* Of the worst disk that the text means, or with no text of all the traced disks. */
struct check check_disks(struct status_sources *sources, const char *text);

/* As HAProxy's agent protocol has it, such as "12%\n", or only a comment. To be freed. */
char *check_line(struct check check);

#endif
