/* The back end for md RAID1: a member is kept from reads by its write-mostly flag. */
#ifndef AGENT_STEER_MD_TARGET_H
#define AGENT_STEER_MD_TARGET_H

#include "agent/disk/md.h"
#include "agent/steer/flag_record.h"
#include "agent/steer/steerer.h"

/* Zero it to start. */
struct md_target {
	bool is_loaded;
	struct error damage; /* of the record's file */
	struct flag_record record;
	struct md_array array; /* the one being visited */
	int64_t pause_ns;      /* how long a change took, until its event has said so */
};

extern const struct target_ops md_target_ops;

#endif
