/*
 * The write-mostly flags that are the agent's own. md stores a flag in the superblock, where it
 * outlives a crash and a reboot, so each is written here, durably, before it is set.
 */
#ifndef AGENT_STEER_FLAG_RECORD_H
#define AGENT_STEER_FLAG_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define LEDGER_NAME "md-flags.csv" /* in the agent's working folder */
#define LEDGER_MAX 256

/* None of these changes when devices are renamed. */
struct flag_key {
	char uuid[40];
	uint64_t slot;
	uint64_t disk; /* a hash of its identity, in case another disk takes the slot */
};

struct ledger {
	struct flag_key keys[LEDGER_MAX];
	size_t count;
};

/* No file is an empty ledger. */
int ledger_load(struct ledger *ledger, struct error *err);

/* The entry for that array and slot, or NULL. */
const struct flag_key *ledger_find(const struct ledger *ledger, const char *uuid, uint64_t slot);

/* If the file cannot be written, an added key is not kept. A removed one is gone all the same. */
int ledger_add(struct ledger *ledger, const struct flag_key *key, struct error *err);
int ledger_remove(struct ledger *ledger, const struct flag_key *entry, struct error *err);

#endif
