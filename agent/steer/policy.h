/*
 * When to move reads off a copy of the data, such as a RAID1 member or an OSD, and when to let them
 * back. It reads no clock, and knows nothing of md or Ceph.
 */
#ifndef AGENT_STEER_POLICY_H
#define AGENT_STEER_POLICY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What the agent has done to a copy. Only some targets can give back a part of the reads. */
enum steer_level { LEVEL_FREE, LEVEL_AWAY, LEVEL_HALF_TRIAL, LEVEL_FULL_TRIAL, STEER_LEVELS };

/* Of the worst disk beneath a copy. */
enum copy_health {
	COPY_WELL,
	COPY_SICK,     /* or unproven */
	COPY_SLOW_NOW, /* sick, and its I/O of the last few seconds shows it */
};

/* A copy as it is now. */
struct copy_facts {
	enum copy_health health;
	bool paused;	       /* only safety may change anything */
	bool busy;	       /* it is syncing or down, and nothing should be undone */
	bool serves;	       /* it is whole, and nobody keeps reads from it */
	const char *refusal;   /* why reads must not be moved off it, or NULL */
	const char *objection; /* why they must go back, or NULL */
};

/* What is remembered of a copy while the agent runs. Zero it to start. */
struct copy_memory {
	enum steer_level level; /* in a dry run, what it would have been */
	bool overridden; /* someone undid our change: leave it so until the disk has recovered */
	unsigned trials;
	int64_t changed_ns;
};

struct steer_input {
	const struct copy_facts *copies; /* those of the same data on this host */
	size_t count, own;
	bool good_elsewhere; /* whether there is a good copy besides those */
	bool has_trial_levels;
	int64_t now_ns;
	int64_t gap_ns;		  /* the least time from a change to any of them to a new one */
	int64_t group_changed_ns; /* 0 if never */
};

struct steer_decision {
	enum { STEER_WAIT, STEER_REFUSE, STEER_CHANGE } action;
	const char *reason;
	enum steer_level level;
	bool starts_trial;
};

#define STEER_REASON_SLOW "lastingly slow"

struct steer_decision steer_decide(struct copy_memory *memory, const struct steer_input *now);

/* Once a change has been made. */
void steer_note_change(struct copy_memory *memory, struct steer_decision made, int64_t now_ns);

#endif
