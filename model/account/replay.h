/* Cuts a trace into slices, through the same ledger as the agent. */
#ifndef MODEL_ACCOUNT_REPLAY_H
#define MODEL_ACCOUNT_REPLAY_H

#include "model/account/slice.h"

/* Takes a slice, and returns the prices for the next. NULL ends the replay as a failure. */
typedef const struct prices *slice_fn(void *context, const struct slice *slice);

/* Returns false if memory ran out, or `take` failed. */
bool replay_slices(struct trace trace, const struct prices *first, slice_fn *take, void *context);

#endif
