/* Finds one disk's stalls, and their causes, in the slices of its ledger. */
#ifndef MODEL_STALL_FINDER_H
#define MODEL_STALL_FINDER_H

#include "model/stall/ledger.h"
#include "model/stall/stall.h"

struct stall_finder;

/* NULL if out of memory. It allocates nothing later. */
struct stall_finder *stall_finder_new(struct owner_source owners);
void stall_finder_free(struct stall_finder *finder);

/* Takes each slice in turn. Returns true, and fills in `stall`, when one has ended. */
bool stall_finder_take(struct stall_finder *finder, const struct slice *slice, struct stall *stall);

/* Returns true, and fills in `stall` with what is known so far, while one is open. */
bool stall_finder_peek(const struct stall_finder *finder, struct stall *stall);

/* For the ledger, which should get it after each slice. */
const struct typical *stall_finder_typical(const struct stall_finder *finder);

#endif
