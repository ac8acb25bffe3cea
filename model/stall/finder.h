/* Finds one disk's stalls, and their causes, in the slices of its ledger. */
#ifndef MODEL_STALL_FINDER_H
#define MODEL_STALL_FINDER_H

#include "model/account/slice.h"
#include "model/stall/stall.h"

struct stall_finder;

/* NULL if out of memory. It allocates nothing later. See STALL_LIMIT_NS. */
struct stall_finder *stall_finder_new(struct owner_source owners, int64_t limit_ns);
void stall_finder_free(struct stall_finder *finder);

/* Takes each slice in turn. Returns true, and fills in `stall`, when one has ended. */
bool stall_finder_take(struct stall_finder *finder, const struct slice *slice, struct stall *stall);

/* Returns true, and fills in `stall` with what is known so far, while one is open. */
bool stall_finder_peek(const struct stall_finder *finder, struct stall *stall);

/* The same, where no more slices will come. It is open only if it lasted until then. */
bool stall_finder_finish(const struct stall_finder *finder, struct stall *stall);

#endif
