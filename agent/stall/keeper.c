#include "agent/stall/keeper.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/stall/logbook_db.h"
#include "base/log.h"
#include "base/sql.h"
#include "base/units.h"

#define RETRY_NS (5 * NS_PER_S)
#define REST_NS (3600 * NS_PER_S)

static struct state_path db_path(const struct keeper *keeper)
{
	return state_dir_path(keeper->files.dir, LOGBOOK_DB_NAME);
}

/* Only the latest damaged file is kept, as the folder has a stated size. */
static bool set_aside_if_damaged(struct keeper *keeper, struct error *why)
{
	const struct state_dir *dir = keeper->files.dir;

	if (!sql_is_damaged(db_path(keeper).text) ||
	    rename(db_path(keeper).text, state_dir_path(dir, LOGBOOK_DB_NAME ".bad1").text) < 0)
		return false;
	unlink(state_dir_path(dir, LOGBOOK_DB_NAME "-journal").text);
	state_dir_fail(dir, why);
	log_line("%s; kept it as " LOGBOOK_DB_NAME
		 ".bad1, and starting a new one with all that is known",
		 why->text);
	return true;
}

static int load(struct keeper *keeper, struct error *err)
{
	struct record_list lists[RECORD_KINDS] = {0};
	bool exists = state_dir_has(keeper->files.dir, LOGBOOK_DB_NAME), failed = false;

	/* Damage to one table leaves the other to be read. */
	for (size_t kind = 0; exists && kind < RECORD_KINDS; kind++)
		failed |= logbook_db_read(db_path(keeper).text, kind, false, &lists[kind], err) < 0;
	if (failed && !set_aside_if_damaged(keeper, err)) {
		for (size_t kind = 0; kind < RECORD_KINDS; kind++)
			record_list_free(&lists[kind]);
		return -1;
	}
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		const struct record_list *list = &lists[kind];

		keeper->first_rows[kind] =
			list->count ? list->records[list->count - 1].order + 1 : 1;
		for (size_t i = 0; i < list->count; i++)
			list->records[i].order -= keeper->first_rows[kind];
	}
	logbook_take_loaded(keeper->files.logbook, lists);
	if (failed)
		logbook_forget_saves(keeper->files.logbook);
	trace_files_prune(&keeper->files);
	return 0;
}

/* SQLite would make it with the agent's umask. One that was removed or emptied is filled again. */
static void make_file(struct keeper *keeper)
{
	struct stat node;

	if (stat(db_path(keeper).text, &node) == 0 && node.st_size > 0)
		return;
	logbook_forget_saves(keeper->files.logbook);
	int fd = open(db_path(keeper).text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0) {
		fchmod(fd, STALLS_FILE_MODE);
		close(fd);
	}
}

static int save_once(struct keeper *keeper, struct error *err)
{
	struct logbook_changes changes;

	make_file(keeper);
	logbook_db_set_live(state_dir_fd(keeper->files.dir));
	int result =
		logbook_begin_save(keeper->files.logbook, &changes)
			? logbook_db_write(db_path(keeper).text, &changes, keeper->first_rows, err)
			: fail_no_memory(err);
	logbook_end_save(keeper->files.logbook, &changes, result == 0);
	return result;
}

static int save(struct keeper *keeper, struct error *err)
{
	if (!logbook_is_unsaved(keeper->files.logbook) || save_once(keeper, err) == 0)
		return 0;
	return set_aside_if_damaged(keeper, err) ? save_once(keeper, err) : -1;
}

static struct excerpt *take_least_worthy(struct keeper *keeper)
{
	double least = INFINITY;
	size_t place = 0;

	for (size_t i = 0; i < keeper->waiting_count; i++) {
		double worth = logbook_trace_worth(keeper->files.logbook,
						   excerpt_name(keeper->waiting[i]));

		if (worth < least) {
			least = worth;
			place = i;
		}
	}
	struct excerpt *excerpt = keeper->waiting[place];
	keeper->waiting[place] = keeper->waiting[--keeper->waiting_count];
	return excerpt;
}

static void enqueue(struct keeper *keeper, struct excerpt *excerpt)
{
	size_t ios = 0;

	pthread_mutex_lock(&keeper->lock);
	keeper->waiting[keeper->waiting_count++] = excerpt;
	for (size_t i = 0; i < keeper->waiting_count; i++)
		ios += excerpt_count(keeper->waiting[i]);
	while (keeper->waiting_count > KEEPER_MOST_WAITING || ios > KEEPER_MOST_WAITING_IOS) {
		struct excerpt *dropped = take_least_worthy(keeper);

		ios -= excerpt_count(dropped);
		excerpt_free(dropped);
	}
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_offer(struct keeper *keeper, struct excerpt *excerpt)
{
	enqueue(keeper, excerpt);
	worker_wake(&keeper->worker);
}

static struct excerpt *dequeue(struct keeper *keeper)
{
	pthread_mutex_lock(&keeper->lock);
	struct excerpt *excerpt =
		keeper->waiting_count ? keeper->waiting[--keeper->waiting_count] : NULL;
	pthread_mutex_unlock(&keeper->lock);
	return excerpt;
}

static int store_all(struct keeper *keeper, struct error *err)
{
	const struct state_dir *dir = keeper->files.dir;
	/* It may come at any moment, if there was no room for it at the start. */
	bool has_folder = state_dir_fd(dir) >= 0;

	if (!logbook_is_loaded(keeper->files.logbook) && load(keeper, err) < 0)
		return state_dir_fail(keeper->files.dir, err);
	if (!has_folder && logbook_is_unsaved(keeper->files.logbook))
		return fail(err, "%s could not be written when the agent started", dir->name);
	for (;;) {
		if (save(keeper, err) < 0)
			return state_dir_fail(keeper->files.dir, err);
		struct excerpt *excerpt = dequeue(keeper);
		if (!excerpt)
			return 0;
		if (trace_files_add(&keeper->files, excerpt, err) < 0) {
			enqueue(keeper, excerpt);
			return -1;
		}
		excerpt_free(excerpt);
	}
}

bool keeper_store(struct keeper *keeper)
{
	struct error err;
	bool stored = store_all(keeper, &err) == 0;
	bool was_well = logbook_set_problem(keeper->files.logbook, stored ? NULL : &err);

	if (was_well && !stored)
		log_line("%s; stalls and events stay in memory until they can be stored", err.text);
	else if (stored && !was_well)
		log_line("stalls and events are being stored again");
	return stored;
}

static int64_t run(void *context)
{
	struct keeper *keeper = context;
	int64_t early_ns = keeper->retry_at_ns - worker_now_ns(&keeper->worker);

	if (early_ns > 0)
		return early_ns;
	if (keeper_store(keeper))
		return REST_NS;
	keeper->retry_at_ns = worker_now_ns(&keeper->worker) + RETRY_NS;
	return RETRY_NS;
}

/* The last chance to make good a file that was damaged or removed while nothing was written. */
static void finish(void *context)
{
	struct keeper *keeper = context;
	struct error why = {"the stored stalls and events are damaged"};

	if (logbook_is_loaded(keeper->files.logbook) &&
	    (!state_dir_has(keeper->files.dir, LOGBOOK_DB_NAME) ||
	     set_aside_if_damaged(keeper, &why)))
		logbook_forget_saves(keeper->files.logbook);
	keeper_store(keeper);
}

void keeper_init(struct keeper *keeper, struct logbook *logbook, const struct state_dir *dir,
		 uint64_t space_bytes)
{
	*keeper = (struct keeper){{"blkcast-stalls", 0, -1, run, keeper, finish},
				  {logbook, dir, space_bytes},
				  .lock = PTHREAD_MUTEX_INITIALIZER};
}

void keeper_free(struct keeper *keeper)
{
	while (keeper->waiting_count)
		excerpt_free(keeper->waiting[--keeper->waiting_count]);
}
