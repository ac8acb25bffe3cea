/*
 * The history thread, which does all of the SMART stage's disk I/O. The SMART thread hands it one
 * job at a time. It waits a few seconds for each, and not at all while an earlier one is
 * unfinished, so neither a locked database nor a hung disk holds up a verdict.
 */
#ifndef AGENT_SMART_HISTORY_STORE_H
#define AGENT_SMART_HISTORY_STORE_H

#include "agent/core/worker.h"
#include "agent/smart/backlog.h"
#include "base/json.h"

#define DRIVE_FILE_NAME "smart-drives.json"

struct history_answer {
	bool busy;  /* nothing is known now, but asking later should help */
	char *days; /* for recent_days_recall, and to be freed; NULL if the history cannot be read
		     */
	enum drive_kind kind;
	bool marked; /* as failed or retired */
};

struct history_store {
	struct worker worker;
	const struct state_dir *dir;

	pthread_mutex_t lock; /* for the next group, and never held during I/O */
	pthread_cond_t progress;
	uint64_t asked, served;
	struct backlog incoming;
	struct polled_reading question;
	bool has_question;
	struct history_answer answer;
	char *drives_to_save;
	json_object *drives_loaded;
	bool has_loaded, overflowed, is_stalled;
	size_t waiting, waiting_bytes; /* in the backlog */
	struct error problem;

	/* The history thread's own. */
	struct backlog backlog;
	bool is_suspect; /* it has failed since it was last checked for damage */
	int64_t busy_since_ns;
	struct error file_problem;
};

/* Zero it first. Start and stop it through its worker, and stop the SMART thread before it. */
void history_store_init(struct history_store *store, const struct state_dir *dir);
void history_store_free(struct history_store *store);

/* Gets what the history knows of that drive before that reading. */
struct history_answer history_store_ask(struct history_store *store,
					const struct polled_reading *polled);

/* The reading is stored now or, if that cannot be done, as soon as it can. */
void history_store_add(struct history_store *store, const struct polled_reading *polled);

/*
 * Gets what an earlier agent saved, which may be NULL, for the caller to release. Returns false if
 * that is not known yet, and then nothing should be saved over it.
 */
bool history_store_load_drives(struct history_store *store, json_object **drives);

/* This is also when a history that has given an error is checked, and set aside if damaged. */
void history_store_save_drives(struct history_store *store, json_object *drives);

/* For any thread. Returns how many readings are waiting. The problem is empty if there is none. */
size_t history_store_state(struct history_store *store, struct error *problem);

#endif
