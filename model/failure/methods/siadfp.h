/* SiaDFP's attention map: the weight that it gives each day and attribute, for `report`. */
#ifndef MODEL_FAILURE_METHODS_SIADFP_H
#define MODEL_FAILURE_METHODS_SIADFP_H

#include "model/failure/methods/window_net.h"

struct siadfp_map {
	size_t days, count;
	const struct track *tracks; /* the learner's */

	/* Both are [days][count]. */
	float weights[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
	struct track_day track_days[WINDOW_MAX_DAYS * WINDOW_MAX_TRACKS];
};

/* For the window that ends on the drive's last day. False if the net has no 2-D attention.
 */
bool siadfp_attention(void *learner, const struct series *drive, struct siadfp_map *map);

#endif
