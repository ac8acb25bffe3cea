/*
 * The steering thread: moves md RAID1 reads off a lastingly slow member. Whatever the mode, it
 * first clears any flag that an earlier run left, and last clears its own.
 */
#ifndef AGENT_STEER_STEER_H
#define AGENT_STEER_STEER_H

#include "agent/slowness/slowness.h"
#include "agent/steer/flag_record.h"
#include "agent/steer/policy.h"

enum steer_mode { STEER_OFF, STEER_DRY_RUN, STEER_ON };

struct steer_settings {
	enum steer_mode mode;
	int64_t gap_ns;
};

struct steer_services {
	struct disk_table *table;
	const struct slowness *slowness;
	const struct helper *helper;
	struct events *events;
	const struct state_dir *state_dir;
};

struct steer {
	struct worker worker;
	struct steer_settings settings;
	struct steer_services services;
	bool loaded, broken;
	struct flag_record flag_record;

	struct steered_member {
		struct flag_key key;
		struct member_memory memory;
		const char *refusal; /* the last one logged */
	} members[FLAG_RECORD_MAX];
	size_t count;
};

/* Start and stop it through its worker. */
void steer_init(struct steer *steer, struct steer_services services,
		struct steer_settings settings);

#endif
