/* When to flag a RAID1 member and when to let it go. It reads no clock and touches no array. */
#ifndef AGENT_STEER_POLICY_H
#define AGENT_STEER_POLICY_H

#include "agent/disk/md.h"

/* What is remembered of one member while the agent runs. Zero it to start. */
struct member_memory {
	bool flagged;	 /* by this run, or in a dry run would have been */
	bool overridden; /* someone cleared our flag: leave it so until the disk has recovered */
	unsigned trials;
	int64_t changed_ns;
};

struct steer_input {
	const struct md_array *array;
	size_t member;
	const bool *slow; /* for each member: whether it is sick or unproven */
	int64_t now_ns;
	int64_t gap_ns;		  /* the least time between a change to an array and a new flag */
	int64_t array_changed_ns; /* 0 if never */
};

struct steer_decision {
	enum { STEER_WAIT, STEER_REFUSE, STEER_SET, STEER_CLEAR } action;
	const char *reason;
};

struct steer_decision steer_decide(struct member_memory *memory, const struct steer_input *now);

#endif
