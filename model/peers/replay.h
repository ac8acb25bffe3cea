/* Passes a fleet's history through the judgement, as the agent on each host would have. */
#ifndef MODEL_PEERS_REPLAY_H
#define MODEL_PEERS_REPLAY_H

#include "model/peers/history.h"

struct fleet_finding {
	int64_t compared_s; /* for how long in all it had enough I/O and peers */
	bool flagged;
	int64_t time_s; /* when it was first flagged; no later row had any part in that */
	double ratio;	/* at that time */
};

/* Of a sorted history. Returns a finding for each disk, to be freed. */
struct fleet_finding *fleet_replay(const struct fleet_history *history,
				   const struct peers_settings *settings, struct error *err);

#endif
