/* The steps by which one disk gets its forecaster. They run on the learner thread, which never
 * waits on the state directory. */
#ifndef AGENT_LEARN_LEARNING_H
#define AGENT_LEARN_LEARNING_H

#include "agent/core/state_dir.h"
#include "agent/core/worker.h"
#include "agent/disk/inventory.h"
#include "agent/learn/history.h"
#include "agent/learn/schedule.h"
#include "agent/trace/monitor.h"
#include "base/json.h"

struct learner_settings {
	struct latency_task task;
	struct threshold_method method;
	int64_t retrain_ns;
	bool rule_only;			    /* train no net, and leave any stored one alone */
	const struct latency_model *pinned; /* if set, every disk uses it and nothing is learned */
};

struct learning_context {
	struct learner_settings settings;
	const struct state_dir *state_dir;
	const struct worker *worker; /* gives the time, and cuts training short when it stops */
};

/* Other threads may add to the history, and read what is atomic. */
struct disk_learning {
	const struct disk *info;
	struct monitor *monitor;
	struct history history;
	struct latency_model *model; /* NULL until it is resumed or calibrated, and when pinned */
	struct schedule schedule;
	atomic_bool resumed;

	/* To and from the thread that may wait on the state directory. */
	atomic_bool loaded;
	struct latency_model *stored; /* the learner's, once `loaded`; NULL if there was none */
	_Atomic(struct latency_model *) to_store;

	atomic_uint rounds, promotions;
	pthread_mutex_t lock; /* for `last_round` */
	char last_round[256];
	bool failing;
};

/* For the storing thread: loads the disk's model the first time, and stores each new one after. */
void learning_load_or_store(const struct learning_context *learner, struct disk_learning *disk);

/*
 * Once `loaded`: puts the pinned or stored model in use, if there is one. That may be late, and the
 * disk may have learned meanwhile. Nothing is stored until then, so the stored model always wins.
 */
void learning_resume(const struct learning_context *learner, struct disk_learning *disk);

/* Starts the disk on the rule, once there is enough I/O to fit a threshold. */
void learning_calibrate(const struct learning_context *learner, struct disk_learning *disk);

/* Tells the schedule of the latest load and live score. */
void learning_observe(struct disk_learning *disk);

/* Adds `rounds`, `promotions` and `last_round`. For any thread. */
void learning_describe(struct disk_learning *disk, json_object *object);

/* Trains a net, and puts in use whichever forecaster does best on later I/O, to be stored too. */
void learning_run_round(const struct learning_context *learner, struct disk_learning *disk,
			const char *why);

#endif
