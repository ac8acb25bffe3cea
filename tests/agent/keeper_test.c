#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/stall/keeper.h"
#include "agent/stall/logbook_db.h"
#include "agent/stall/stall_json.h"
#include "base/clock.h"
#include "base/sql.h"
#include "tests/support/support.h"

TestSuite(keeper, .init = enter_scratch, .fini = leave_scratch);

#define SPACE_BYTES (2 << 20)
#define DAY_S 86400.0

struct store {
	struct state_dir dir;
	struct logbook logbook;
	struct keeper keeper;
};

static void open_store(struct store *store, uint64_t space_bytes)
{
	store->dir = (struct state_dir){open(".", O_RDONLY | O_DIRECTORY), "folder"};
	logbook_init(&store->logbook, store->dir.name, space_bytes);
	keeper_init(&store->keeper, &store->logbook, &store->dir, space_bytes);
}

static void close_store(struct store *store)
{
	keeper_free(&store->keeper);
	logbook_free(&store->logbook);
	close(store->dir.fd);
}

static void restart(struct store *store, uint64_t space_bytes)
{
	close_store(store);
	open_store(store, space_bytes);
	cr_assert(keeper_store(&store->keeper), "%s", store->logbook.problem.text);
}

static struct owner nobody(const void *context, uint32_t number)
{
	return (struct owner){0};
}

struct planted {
	const char *name;
	double lost_s, age_s;
	bool open;
	size_t ios; /* of its trace */
};

static void add_stall(struct store *store, struct planted planted)
{
	struct stall stall = {.open = planted.open,
			      .lost_ns = (int64_t)(planted.lost_s * NS_PER_S),
			      .cause = CAUSE_DEVICE};
	int64_t wall_ns = clock_ns(CLOCK_REALTIME) - (int64_t)(planted.age_s * NS_PER_S);
	json_object *json =
		stall_json(&stall, &(struct stall_setting){planted.name, "id", NULL, wall_ns});

	logbook_add(&store->logbook, RECORD_STALL, json_object_to_json_string(json));
	if (planted.ios) {
		struct trace trace = made_up_trace(planted.ios, 1, true);
		struct excerpt *excerpt =
			excerpt_new(record_trace_name(json), &(struct recent_ios){0},
				    (struct owner_source){nobody}, wall_ns);

		excerpt_add(excerpt, trace.ios, trace.count);
		keeper_offer(&store->keeper, excerpt);
		trace_free(&trace);
	}
	json_object_put(json);
}

static void add_event(struct store *store, size_t number)
{
	char line[200];

	snprintf(line, sizeof(line), "{\"number\":%zu,\"padding\":\"%0100d\"}\n", number, 0);
	logbook_add(&store->logbook, RECORD_EVENT, line);
}

/* As the socket tells them, without the heading. To be freed. */
static char *told(struct store *store, enum record_kind kind)
{
	char *text;
	size_t size;
	FILE *to = open_memstream(&text, &size);
	uint64_t cursor = 0;

	for (char *piece; (piece = logbook_next_piece(&store->logbook, kind, &cursor));
	     free(piece)) {
		cr_assert_lt(strlen(piece), 70000);
		fputs(ftell(to) ? piece : strchr(piece, '\n'), to);
	}
	fclose(to);
	cr_assert_str_eq(text + size - 2, "\n\n");
	return text;
}

static size_t times_told(struct store *store, enum record_kind kind, const char *words)
{
	char *text = told(store, kind);
	size_t count = 0;

	for (const char *at = text; (at = strstr(at, words)); at++)
		count++;
	free(text);
	return count;
}

static void assert_outlasts_a_restart(struct store *store, uint64_t space_bytes)
{
	char *before[] = {told(store, RECORD_STALL), told(store, RECORD_EVENT)};

	restart(store, space_bytes);
	for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
		char *after = told(store, kind);

		cr_assert(strcmp(after, before[kind]) == 0);
		free(after);
		free(before[kind]);
	}
}

static uint64_t bytes_of(const char *name)
{
	struct stat node;

	return stat(name, &node) == 0 && S_ISREG(node.st_mode) ? (uint64_t)node.st_size : 0;
}

/* With a journal as big as the database. */
static uint64_t folder_bytes(void)
{
	uint64_t bytes = bytes_of(LOGBOOK_DB_NAME);
	DIR *folder = opendir(".");

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		bytes += bytes_of(entry->d_name);
	if (folder)
		closedir(folder);
	return bytes;
}

Test(keeper, the_folder_stays_within_its_size_and_keeps_what_is_worth_most)
{
	struct store store;

	open_store(&store, SPACE_BYTES);
	add_stall(&store, (struct planted){"worst", 1e5, 7 * DAY_S, .ios = 4000});
	add_stall(&store, (struct planted){"ancient", 1e5, 365 * DAY_S, .ios = 4000});
	add_stall(&store, (struct planted){"future", 1e5, -365 * DAY_S});
	for (size_t i = 0; i < 1000; i++) {
		char name[16];

		snprintf(name, sizeof(name), "sd%zu", i);
		add_stall(&store, (struct planted){name, (double)(1 + i * 7919 % 100),
						   .ios = i % 10 ? 0 : 6000});
		add_event(&store, i);
		if (i % 50)
			continue;
		cr_assert(keeper_store(&store.keeper), "%s", store.logbook.problem.text);
		cr_assert_leq(folder_bytes(), SPACE_BYTES);
	}
	add_stall(&store, (struct planted){"newest", 0.001});
	for (size_t i = 0; i < 10; i++)
		add_stall(&store, (struct planted){"later", 50});
	cr_assert(keeper_store(&store.keeper));
	cr_assert_geq(folder_bytes(), SPACE_BYTES / 2);
	cr_assert_eq(times_told(&store, RECORD_STALL, "Z-worst.csv.gz"), 1);
	cr_assert_eq(times_told(&store, RECORD_STALL, "newest"), 1);
	cr_assert_eq(times_told(&store, RECORD_STALL, "ancient"), 0);
	cr_assert_eq(times_told(&store, RECORD_STALL, "future"), 0);
	cr_assert_eq(times_told(&store, RECORD_STALL, "\"lost_ns\":100000000000,"), 10);
	cr_assert_eq(times_told(&store, RECORD_EVENT, ":999,"), 1);
	cr_assert_eq(times_told(&store, RECORD_EVENT, ":500,"), 0);
	assert_outlasts_a_restart(&store, SPACE_BYTES);

	restart(&store, SPACE_BYTES / 2);
	cr_assert_leq(folder_bytes(), SPACE_BYTES / 2);
	cr_assert_eq(times_told(&store, RECORD_STALL, "Z-worst.csv.gz"), 1);
	close_store(&store);
}

Test(keeper, an_open_stall_is_never_dropped_and_ends_when_its_agent_has_died)
{
	struct store store;

	open_store(&store, SPACE_BYTES);
	add_stall(&store, (struct planted){"sda", 0.001, .open = true});
	for (size_t i = 0; i < 400; i++)
		add_stall(&store, (struct planted){"sdb", 100});
	json_object *status = json_object_new_object();
	logbook_describe(&store.logbook, status);
	cr_assert_eq(json_length(json_at(status, "/stalls")), 9);
	cr_assert_str_eq(json_text_at(status, "/stalls/8/name"), "sda");
	json_object_put(status);
	cr_assert(keeper_store(&store.keeper));
	restart(&store, 2UL * SPACE_BYTES);
	cr_assert_eq(times_told(&store, RECORD_STALL, "\"open\":true"), 0);
	cr_assert_eq(times_told(&store, RECORD_STALL, "the agent was killed"), 1);
	close_store(&store);
}

static void fill(struct store *store)
{
	open_store(store, 16UL * SPACE_BYTES);
	for (size_t i = 0; i < 100; i++) {
		add_stall(store, (struct planted){"sda", 1});
		add_event(store, i);
	}
	cr_assert(keeper_store(&store->keeper));
}

static void overwrite(off_t offset)
{
	char junk[4096];
	int fd = open(LOGBOOK_DB_NAME, O_WRONLY);

	memset(junk, 0x5a, sizeof(junk));
	cr_assert_eq(pwrite(fd, junk, sizeof(junk), offset), sizeof(junk));
	close(fd);
}

Test(keeper, a_file_that_is_damaged_or_removed_meanwhile_loses_nothing)
{
	struct store store;
	struct error err;

	fill(&store);
	overwrite(0);
	add_event(&store, 100);
	cr_assert(keeper_store(&store.keeper));
	cr_assert_gt(bytes_of(LOGBOOK_DB_NAME ".bad1"), 0);
	assert_outlasts_a_restart(&store, 16UL * SPACE_BYTES);

	unlink(LOGBOOK_DB_NAME);
	add_event(&store, 101);
	cr_assert(keeper_store(&store.keeper));
	assert_outlasts_a_restart(&store, 16UL * SPACE_BYTES);

	overwrite(40960);
	assert_ok(worker_start(&store.keeper.worker, &err));
	cr_assert(worker_stop(&store.keeper.worker));
	assert_outlasts_a_restart(&store, 16UL * SPACE_BYTES);
	cr_assert_eq(times_told(&store, RECORD_EVENT, "number"), 102);
	cr_assert_eq(count_files(), 2);
	close_store(&store);
}

Test(keeper, what_can_be_read_of_a_damaged_file_is_kept)
{
	struct store store;

	fill(&store);
	overwrite(40960);
	restart(&store, 16UL * SPACE_BYTES);
	size_t stalls = times_told(&store, RECORD_STALL, "sda");
	cr_assert(stalls > 0 && stalls < 100, "%zu", stalls);
	cr_assert_eq(times_told(&store, RECORD_EVENT, "number"), 100);
	assert_outlasts_a_restart(&store, 16UL * SPACE_BYTES);
	close_store(&store);
}

static void execute(const char *text)
{
	struct error err;
	struct sql sql;

	assert_ok(sql_open(&sql, LOGBOOK_DB_NAME, false, &err));
	assert_ok(sql_execute(&sql, text, &err));
	sql_close(&sql);
}

Test(keeper, a_newer_file_is_left_alone_and_what_came_meanwhile_follows_it)
{
	struct store store;

	fill(&store);
	close_store(&store);
	execute("PRAGMA user_version = 2");
	open_store(&store, 16UL * SPACE_BYTES);
	add_event(&store, 100);
	cr_assert_not(keeper_store(&store.keeper));
	cr_assert(strstr(store.logbook.problem.text, "folder/stalls.db: its schema is version 2"));
	cr_assert_eq(times_told(&store, RECORD_EVENT, "number"), 1);
	cr_assert_eq(count_files(), 1);

	execute("PRAGMA user_version = 1; UPDATE stalls SET json = '{\"name\": ' WHERE id = 1;"
		"UPDATE stalls SET json = '{\"start\": \"../..\", \"lost_ns\": []}' WHERE id = 2");
	cr_assert(keeper_store(&store.keeper));
	cr_assert_eq(times_told(&store, RECORD_STALL, "sda"), 98);
	cr_assert_eq(times_told(&store, RECORD_EVENT, "number"), 101);
	cr_assert_eq(times_told(&store, RECORD_EVENT, "\n{\"number\":0,"), 1);
	assert_outlasts_a_restart(&store, 16UL * SPACE_BYTES);
	close_store(&store);
}

Test(keeper, the_traces_that_wait_for_a_hung_disk_are_bounded_and_are_the_worst)
{
	struct store store;

	open_store(&store, 16UL * SPACE_BYTES);
	add_stall(&store, (struct planted){"worst", 1000, .ios = 10});
	for (size_t i = 0; i < 100; i++)
		add_stall(&store, (struct planted){"sda", 1, (double)i, .ios = 10});
	cr_assert(keeper_store(&store.keeper));
	cr_assert_eq(times_told(&store, RECORD_STALL, ".csv.gz"), KEEPER_MOST_WAITING);
	cr_assert_eq(times_told(&store, RECORD_STALL, "Z-worst.csv.gz"), 1);
	close_store(&store);
}
