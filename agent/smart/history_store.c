#include "agent/smart/history_store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/smart/recent_days.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/output.h"
#include "base/quarantine.h"
#include "base/sql.h"

#define PATIENCE_NS (10 * NS_PER_S)
#define BUSY_RETRY_NS NS_PER_S
#define RETRY_NS (60 * NS_PER_S)
#define IDLE_NS (3600 * NS_PER_S)
#define BUSY_IS_A_PROBLEM_NS (600 * NS_PER_S)

/* What the history thread takes on in one run. */
struct job {
	uint64_t number;
	bool has_question;
	struct polled_reading question;
	struct history_answer answer;
	char *drives;
	bool busy;
	struct error problem;
};

static json_object *load_drives(const struct state_dir *dir)
{
	if (!state_dir_has(dir, DRIVE_FILE_NAME))
		return NULL;
	json_object *drives = json_object_from_file(state_dir_path(dir, DRIVE_FILE_NAME).text);
	if (json_number_at(drives, "/version") == 1)
		return drives;
	json_object_put(drives);
	state_dir_quarantine(
		dir, DRIVE_FILE_NAME, "SMART",
		&(struct error){DRIVE_FILE_NAME ": it is damaged, or of a later version"});
	return NULL;
}

static int save_drives(const struct state_dir *dir, const char *text, struct error *err)
{
	struct output *out =
		output_open(state_dir_path(dir, DRIVE_FILE_NAME).text, OUTPUT_PLAIN, err);

	if (out && output_write(out, text, strlen(text), err) < 0)
		output_discard(out);
	else if (out && output_commit(out, err) == 0)
		return 0;
	return state_dir_fail(dir, err);
}

static int put_day(void *lines, const struct history_day *day, struct error *err)
{
	recent_days_put_line(lines, day->time_s, day->values);
	return 0;
}

static int answer_question(struct history_store *store, struct history_db *history, struct job *job,
			   struct error *err)
{
	const struct reading *now = &job->question.reading;
	int64_t number = history_db_find(history, now, job->question.shared, err);
	struct history_drive drive = {0};
	char *days = NULL;
	size_t size;

	if (number < 0 || (number && history_db_drive(history, number, &drive, err) < 0))
		return -1;
	FILE *lines = open_memstream(&days, &size);
	if (!lines)
		return fail_no_memory(err);
	int result = history_db_last_days(history, number, now->time_s, RISK_HISTORY_DAYS + 1,
					  put_day, lines, err);
	backlog_put_lines(&store->backlog, &job->question, lines);
	if (fclose(lines) != 0)
		result = fail_no_memory(err);
	if (result < 0)
		free(days);
	else
		job->answer = (struct history_answer){false, days, drive.kind,
						      drive.failed || drive.retired};
	return result;
}

/* The file is open only meanwhile, so that it may be copied or replaced between polls. */
static int use_history(struct history_store *store, struct job *job, struct error *err)
{
	if (!job->has_question && !store->backlog.count)
		return 0;
	struct history_db *history =
		history_db_open(state_dir_path(store->dir, HISTORY_DB_NAME).text,
				(struct history_access){true, true, &job->busy}, err);
	int result = !history		 ? -1
		     : job->has_question ? answer_question(store, history, job, err)
					 : backlog_store(&store->backlog, history, store->dir, err);

	history_db_close(history);
	return result < 0 ? state_dir_fail(store->dir, err) : 0;
}

/* A journal belongs to its database, and would be played into the next one. */
static bool quarantine_if_damaged(const struct state_dir *dir)
{
	char kept[QUARANTINE_NAME_BYTES], journal[QUARANTINE_NAME_BYTES + 16];

	if (!sql_is_damaged(state_dir_path(dir, HISTORY_DB_NAME).text))
		return false;
	if (quarantine_file(state_dir_path(dir, HISTORY_DB_NAME).text, kept) < 0) {
		log_line("the SMART history is damaged, and cannot be set aside: %m");
		return false;
	}
	snprintf(journal, sizeof(journal), "%s-journal", kept);
	rename(state_dir_path(dir, HISTORY_DB_NAME "-journal").text, journal);
	log_line("the SMART history is damaged; kept it as %s, and starting afresh",
		 basename(kept));
	return true;
}

/* A lock is no problem for a while, if the readings that wait for it are safe. */
static void do_job(struct history_store *store, struct job *job)
{
	struct error err, save_err;
	int result = use_history(store, job, &err);

	store->is_suspect |= result < 0 && !job->busy;
	if (job->drives && store->is_suspect) {
		store->is_suspect = false;
		if (quarantine_if_damaged(store->dir))
			result = use_history(store, job, &err);
	}
	job->answer.busy = result < 0 && job->busy;
	if (!job->answer.busy)
		store->busy_since_ns = job->has_question ? store->busy_since_ns : 0;
	else if (!store->busy_since_ns)
		store->busy_since_ns = clock_now_ns();
	if (result < 0 && backlog_save(&store->backlog, store->dir, &save_err) < 0 && job->busy)
		job->problem = save_err;
	if (result < 0 &&
	    (!job->busy || clock_now_ns() - store->busy_since_ns > BUSY_IS_A_PROBLEM_NS))
		job->problem = err;
	if (job->drives && save_drives(store->dir, job->drives, &store->file_problem) == 0)
		store->file_problem.text[0] = '\0';
	if (!job->problem.text[0])
		job->problem = store->file_problem;
}

static void load(struct history_store *store)
{
	struct error err;
	json_object *drives = load_drives(store->dir);

	if (state_dir_has(store->dir, BACKLOG_NAME) &&
	    backlog_load(&store->backlog, store->dir, &err) < 0)
		log_line("cannot read the SMART readings that were waiting: %s", err.text);
	pthread_mutex_lock(&store->lock);
	store->drives_loaded = drives;
	store->has_loaded = true;
	pthread_mutex_unlock(&store->lock);
}

static void take_job(struct history_store *store, struct job *job)
{
	pthread_mutex_lock(&store->lock);
	job->number = store->asked;
	job->has_question = store->has_question;
	job->question = store->question;
	job->drives = store->drives_to_save;
	store->has_question = false;
	store->drives_to_save = NULL;
	backlog_take(&store->backlog, &store->incoming);
	store->waiting = store->backlog.count;
	store->waiting_bytes = store->backlog.bytes;
	pthread_mutex_unlock(&store->lock);
}

/* Being able to read the history does not show that a problem with writing it has gone. */
static void finish_job(struct history_store *store, const struct job *job)
{
	pthread_mutex_lock(&store->lock);
	bool is_new = job->problem.text[0] && !store->problem.text[0];
	if (job->problem.text[0] || !job->has_question)
		store->problem = job->problem;
	if (job->has_question) {
		free(store->answer.days);
		store->answer = job->answer;
	}
	store->waiting = store->backlog.count;
	store->waiting_bytes = store->backlog.bytes;
	store->overflowed &= store->waiting > 0;
	store->served = job->number;
	store->is_stalled = false;
	pthread_cond_broadcast(&store->progress);
	pthread_mutex_unlock(&store->lock);
	if (is_new)
		log_line("SMART history is not being kept: %s", job->problem.text);
}

static int64_t serve(void *context)
{
	struct history_store *store = context;
	struct job job = {0};

	if (!store->has_loaded)
		load(store);
	take_job(store, &job);
	do_job(store, &job);
	finish_job(store, &job);
	free(job.drives);
	if (!store->backlog.count)
		return IDLE_NS;
	return job.problem.text[0] && !job.busy ? RETRY_NS : BUSY_RETRY_NS;
}

static void serve_last(void *context)
{
	struct history_store *store = context;

	pthread_mutex_lock(&store->lock);
	store->has_question = false;
	pthread_mutex_unlock(&store->lock);
	serve(store);
}

void history_store_init(struct history_store *store, const struct state_dir *dir)
{
	pthread_condattr_t monotonic;

	store->worker = (struct worker){"blkcast-history", 0, -1, serve, store, serve_last};
	store->dir = dir;
	pthread_mutex_init(&store->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&store->progress, &monotonic);
	pthread_condattr_destroy(&monotonic);
}

void history_store_free(struct history_store *store)
{
	backlog_free(&store->incoming);
	backlog_free(&store->backlog);
	free(store->answer.days);
	free(store->drives_to_save);
	json_object_put(store->drives_loaded);
}

/* Call it with the lock. Returns whether the job is done. */
static bool submit(struct history_store *store)
{
	struct timespec deadline = clock_timespec(clock_now_ns() + PATIENCE_NS);
	bool is_behind = store->served != store->asked++;

	worker_wake(&store->worker);
	while (!is_behind && store->served != store->asked &&
	       pthread_cond_timedwait(&store->progress, &store->lock, &deadline) != ETIMEDOUT)
		continue;
	store->is_stalled = store->served != store->asked;
	return !store->is_stalled;
}

struct history_answer history_store_ask(struct history_store *store,
					const struct polled_reading *polled)
{
	struct history_answer answer = {.busy = true};

	pthread_mutex_lock(&store->lock);
	store->question = *polled;
	store->has_question = true;
	if (submit(store)) {
		answer = store->answer;
		store->answer.days = NULL;
	}
	store->has_question = false;
	pthread_mutex_unlock(&store->lock);
	return answer;
}

void history_store_add(struct history_store *store, const struct polled_reading *polled)
{
	pthread_mutex_lock(&store->lock);
	store->overflowed |= store->waiting_bytes + store->incoming.bytes >= BACKLOG_MAX_BYTES ||
			     !backlog_add(&store->incoming, polled);
	submit(store);
	pthread_mutex_unlock(&store->lock);
}

bool history_store_load_drives(struct history_store *store, json_object **drives)
{
	pthread_mutex_lock(&store->lock);
	submit(store);
	bool has_loaded = store->has_loaded;
	*drives = store->drives_loaded;
	store->drives_loaded = NULL;
	pthread_mutex_unlock(&store->lock);
	return has_loaded;
}

void history_store_save_drives(struct history_store *store, json_object *drives)
{
	const char *text = json_object_to_json_string_ext(drives, JSON_FOR_PEOPLE);

	pthread_mutex_lock(&store->lock);
	free(store->drives_to_save);
	store->drives_to_save = text ? strdup(text) : NULL;
	submit(store);
	pthread_mutex_unlock(&store->lock);
}

size_t history_store_state(struct history_store *store, struct error *problem)
{
	pthread_mutex_lock(&store->lock);
	size_t waiting = store->waiting + store->incoming.count;
	*problem = store->problem;
	if (!problem->text[0] && store->overflowed)
		error_format(problem, "over %zu MiB of readings are waiting",
			     BACKLOG_MAX_BYTES >> 20);
	else if (!problem->text[0] && store->is_stalled)
		error_format(problem, "%s does not answer", store->dir->name);
	pthread_mutex_unlock(&store->lock);
	if (problem->text[0])
		error_prefix(problem, "SMART history is not being kept");
	return waiting;
}
