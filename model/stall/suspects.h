/*
 * The parties that did more than usual in an episode. Each has a claim, from 0 to 1: how much of
 * the victims' lost time its extra work can explain. What no one claims is the device's.
 */
#ifndef MODEL_STALL_SUSPECTS_H
#define MODEL_STALL_SUSPECTS_H

#include "model/stall/episode.h"

#define SURE_CLAIM 0.67

struct suspect {
	const struct party *party;
	struct load load, usual; /* each second */
	double extra_ns, claim;
};

/* Those with a sure claim if there are any, and otherwise those with some. The weightiest lead. */
size_t suspects_find(const struct overview *view, struct suspect suspects[SLICE_ENTRIES]);

#endif
