/*
 * A thread that applies the policy to one target, md or Ceph. The target's back end shows it the
 * copies and makes the changes. Each target has its own thread, so one that hangs holds up no
 * other. Whatever the mode, it undoes what an earlier run left and this one is not to keep.
 */
#ifndef AGENT_STEER_STEERER_H
#define AGENT_STEER_STEERER_H

#include "agent/hotplug/presence.h"
#include "agent/slowness/slowness.h"
#include "agent/steer/policy.h"
#include "base/random.h"

#define STEER_MAX_COPIES 32 /* in a group */
#define STEER_MAX_KNOWN 256 /* that are sick or steered at once */

enum steer_mode { STEER_OFF, STEER_DRY_RUN, STEER_ON };

struct steer_services {
	struct disk_table *table;
	const struct slowness *slowness;
	struct presence *presence;
	const struct helper *helper;
	struct events *events;
	const struct state_dir *state_dir;
};

struct steer_copy {
	uint64_t number; /* within the group, whatever devices are called */
	const char *name;
	const struct traced_disk *disk; /* the worst one beneath it, or NULL */
	enum steer_level level;		/* what the target now shows of the agent's own change */
	bool overridden;		/* the back end remembers that someone undid that */
	bool out_of_reach;		/* so nothing can be said of it, or done to it, for now */
};

/* Copies of the same data. */
struct steer_group {
	const char *id, *name; /* the first outlasts a reboot */
	size_t count;
	struct steer_copy copies[STEER_MAX_COPIES];
	struct copy_facts facts[STEER_MAX_COPIES];
	bool good_elsewhere;
};

struct steerer;

struct target_ops {
	const char *thread_name;
	const char *actions[STEER_LEVELS]; /* each level's name; NULL if it lacks that one */
	bool outlasts_agent;		   /* or else its changes are undone at a stop */

	/*
	 * Once a second: calls steerer_visit for each group that may need it. Returns 1, or 0 if it
	 * will never have more to do, or -1 if the target cannot be seen.
	 */
	int (*look)(struct steerer *steerer, const struct disk_view *view, struct error *err);

	/* From within that visit. After a failure, a later look shows whether it took effect. */
	int (*change)(struct steerer *steerer, const struct steer_copy *copy,
		      enum steer_level level, struct error *err);

	/* Optional: adds to an event about that copy. */
	void (*add_to_event)(struct steerer *steerer, const struct steer_copy *copy,
			     json_object *event);
};

/* Zero it, and call steerer_init. Start and stop it through its worker. */
struct steerer {
	const struct target_ops *ops;
	void *target; /* the back end's state */
	struct steer_services services;
	enum steer_mode mode;
	int64_t gap_ns;

	struct worker worker;
	struct random random;
	struct known_copy {
		char group[40];
		uint64_t number;
		struct copy_memory memory;
		struct steer_decision in_doubt; /* a change that failed, and yet may take effect */
		int64_t retry_ns;
		bool is_seen, is_wanted; /* in the latest look */
		bool is_failing;	 /* a change is due, and the last try failed */
		struct steer_note {
			uint64_t diskseq;
			char target[DISK_NAME_BYTES];
			const char *action; /* NULL if reads are left where they are */
			struct error reason;
		} note;
	} known[STEER_MAX_KNOWN];
	size_t count;

	pthread_mutex_t lock; /* for what the status shows, which follows */
	struct steer_note notes[STEER_MAX_KNOWN];
	size_t note_count;
	struct error problem;
};

void steerer_init(struct steerer *steerer, const struct target_ops *ops, void *target,
		  struct steer_services services, enum steer_mode mode, int64_t gap_ns);

/* For a back end: adds a disk to those beneath the group's copy at that index. */
void steerer_add_disk(const struct steerer *steerer, struct steer_group *group, size_t index,
		      const struct traced_disk *disk);
void steerer_visit(struct steerer *steerer, const struct steer_group *group);

/* For any thread. The first adds to the disk's two lists. The second is "" if all is well. */
void steerer_describe(struct steerer *steerer, const struct traced_disk *disk, json_object *steered,
		      json_object *not_steered);
struct error steerer_problem(struct steerer *steerer);

#endif
