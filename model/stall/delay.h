/* For how much of one slice a disk kept someone waiting, beyond what their own load explains. */
#ifndef MODEL_STALL_DELAY_H
#define MODEL_STALL_DELAY_H

#include "model/stall/parties.h"

/* All zero if it kept no one waiting. */
struct delay {
	int64_t stalled_ns; /* it may reach back before the slice */
	int64_t first_ns, last_ns;
	int64_t lost_ns;
	uint64_t failed;
	bool stuck;  /* the oldest I/O in flight is far overdue */
	bool frozen; /* I/O waited, and none ended */
};

/* After parties_take. It takes less to keep a stall going than to start one. */
struct delay delay_of(const struct slice *slice, const struct parties *parties,
		      const struct typical *typical, bool in_stall);

#endif
