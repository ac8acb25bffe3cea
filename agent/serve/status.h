/* All that the agent shows of itself, as JSON: `status`, `top` and the metrics are views of it. */
#ifndef AGENT_SERVE_STATUS_H
#define AGENT_SERVE_STATUS_H

#include "agent/smart/smart.h"

struct status_sources {
	struct fleet *fleet;
	struct smart *smart;
	bool pinned;
	int64_t started_ns;
};

/* Each has all of the one before. */
enum status_detail {
	STATUS_BRIEF,
	STATUS_FIGURES, /* histograms, totals and SMART values */
	STATUS_USERS,	/* processes. Only for the main thread, which keeps them */
};

json_object *status_object(const struct status_sources *sources, enum status_detail detail);

#endif
