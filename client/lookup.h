/* What the board and the counters say of some storage at this moment. */
#ifndef CLIENT_LOOKUP_H
#define CLIENT_LOOKUP_H

#include "client/estimate.h"
#include "client/handle.h"

#define LOOKUP_USUAL_SIZE 0 /* for `bytes`: the commonest on each disk */

struct lookup_query {
	int64_t now_ns;
	size_t bytes;
	float enough_ns; /* see struct estimate_query */
};

struct lookup {
	enum blkcast_state state;
	bool lasting;
	int64_t age_ns, threshold_ns;
	bool unresponsive;

	/* What follows holds only with `has_estimate`. */
	bool has_estimate;
	bool has_counters;
	bool never_read; /* then the estimate is a guess, and a gloomy one */
	bool unread;	 /* for so long that the estimate needs a read to check it */
	bool trial_due;
	float expected_ns, usual_ns, slow_ns;
	float pending;
};

BLKCAST_PRIVATE int64_t blkcast_lookup_clock_ns(const struct blkcast *client);

/* Storage that spans several disks is as bad as the worst of them. */
BLKCAST_PRIVATE void blkcast_lookup(struct lookup *result, const struct blkcast *client,
				    struct blkcast_disk disk, const struct lookup_query *query);

#endif
