/*
 * The write-mostly flags that are the agent's own. md stores a flag in the superblock, where it
 * outlives a crash and a reboot, so each is written here, durably, before it is set.
 */
#ifndef AGENT_STEER_FLAG_RECORD_H
#define AGENT_STEER_FLAG_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/core/state_dir.h"
#include "agent/disk/md.h"
#include "agent/helper/md_flag.h"

#define FLAG_RECORD_MAX 256

/* None of these changes when devices are renamed. */
struct flag_key {
	char uuid[40];
	uint64_t slot;
	uint64_t disk; /* a hash of its identity, in case another disk takes the slot */
};

struct flag_record {
	const struct state_dir *dir;
	struct flag_key keys[FLAG_RECORD_MAX];
	size_t count;
};

/* No file is an empty record. Later changes are saved in the same directory. */
int flag_record_load(struct flag_record *record, const struct state_dir *dir, struct error *err);

/* The entry for that array and slot, or NULL. */
const struct flag_key *flag_record_find(const struct flag_record *record, const char *uuid,
					uint64_t slot);

enum flag_state {
	FLAG_OURS,
	FLAG_GONE,
	FLAG_OUT_OF_REACH, /* keep the entry and change nothing */
};

/* What has become of an entry's flag, given the member that now holds its slot. */
enum flag_state flag_state_of(const struct flag_key *entry, const struct md_member *member);

/* If the file cannot be written, an added key is not kept. A removed one is gone all the same. */
int flag_record_add(struct flag_record *record, const struct flag_key *key, struct error *err);
int flag_record_remove(struct flag_record *record, const struct flag_key *entry, struct error *err);

#endif
