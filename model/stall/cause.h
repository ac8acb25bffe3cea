/* Who suffered in an episode, and what caused it. */
#ifndef MODEL_STALL_CAUSE_H
#define MODEL_STALL_CAUSE_H

#include "model/stall/episode.h"

/* Fills in all of `stall` but `open`. */
void cause_explain(struct stall *stall, const struct episode *episode,
		   const struct parties *parties, struct owner_source owners);

#endif
