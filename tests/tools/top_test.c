/* `top`'s screen, drawn by the real curses and read back from it. */
#include <locale.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "agent/disk/controller.h"
#include "agent/trace/histogram.h"
#include "model/failure/health/health.h"
#include "model/latency/net/forecaster.h"
#include "model/slowness/lasting.h"
#include "model/stall/stall.h"
#include "tests/support/support.h"
#include "tools/top/screen.h"
#include "tools/top/text.h"

#define WIDEST 400
#define TALLEST 90
#define LONG_UNIT "pod 0f3c9a52-7c1d-4be8-9a41-6d2f0c8e5b17"

static const char *const controller_states[] = {"resetting",	"connecting", "dead",
						"inaccessible", "blocked",    "offline"};

static void start_screen(void)
{
	cr_assert_eq(setenv("TERM", "vt100", 1), 0);
	cr_assert_eq(setenv("LC_ALL", "C.UTF-8", 1), 0);
	cr_assert_not_null(freopen("/dev/null", "w", stdout));
	cr_assert(screen_start());
}

static void end_screen(void)
{
	endwin();
}

TestSuite(top, .init = start_screen, .fini = end_screen);

/* All of them take just under the bucket's bound. */
static json_object *histogram_of(int64_t count, int64_t each_ns)
{
	json_object *histogram = json_object_new_object(), *counts = json_object_new_array();

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		json_object_array_add(
			counts,
			json_object_new_int64(histogram_bounds_ns[i] == each_ns ? count : 0));
	json_object_object_add(histogram, "counts", counts);
	json_put_count(histogram, "sum_ns", (uint64_t)(count * each_ns));
	return histogram;
}

static void put_counters(json_object *disk, int64_t second)
{
	static const int64_t rates[] = {5000, 250, 20, 2}, bytes[] = {4096, 65536, 0, 1000000000},
			     latencies_ns[] = {100000, 300000, 7000000, 50000000},
			     waits_ns[] = {20000, 2000000, 10000, 10000};
	json_object *latency = json_object_new_object(), *wait = json_object_new_object(),
		    *moved = json_object_new_object();

	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		json_object_object_add(latency, io_op_name(op),
				       histogram_of(second * rates[op], latencies_ns[op]));
		json_object_object_add(wait, io_op_name(op),
				       histogram_of(second * rates[op], waits_ns[op]));
		json_put_count(moved, io_op_name(op), (uint64_t)(second * rates[op] * bytes[op]));
	}
	json_object_object_add(disk, "latency", latency);
	json_object_object_add(disk, "wait", wait);
	json_object_object_add(disk, "bytes", moved);
	json_put_count(disk, "completed", (uint64_t)(second * (rates[IO_READ] + rates[IO_WRITE])));
}

/* Between them, the disks have every word that the agent can give. */
static json_object *disk_status(size_t number, int64_t second)
{
	json_object *disk = json_tokener_parse(
		"{'pending':12000,'threads':1024,'space_used':1,'errors':3,'lost':0,'precision':1,'recall':1,"
		"'dodged':1,'expected_ns':999000,'threshold_ns':87000,'slowness':12.3,'risk':0.371,"
		"'rule':{'precision':1,'recall':1,'dodged':1},'basis':'no data',"
		"'reasons':['pending sectors 0 to 144 in 9 days; change point on 2026-01-23, uncorrectable'],"
		"'users':[{'name':'tar','pid':4194304,'unit':'backup.service','ios':250,'bytes':16e6,"
		"'read_bytes':0,'write_bytes':16e6,'flushes':0,'discard_bytes':0,'slow_ios':0,'time_ns':2e6},"
		"{'name':'writeback','pid':0,'unit':null,'ios':1,'bytes':4096,'slow_ios':0},"
		"{'name':'数据库数据','pid':77,'unit':'" LONG_UNIT
		"','ios':5000,'bytes':2e7,'slow_ios':500},"
		"{'name':'idle','pid':9,'ios':0,'bytes':0,'slow_ios':0}]}");
	size_t states = COUNT_OF(controller_states);
	char name[32];

	snprintf(name, sizeof(name), "nvme%zun1", number);
	json_put_text(disk, "name", name);
	json_put_text(disk, "id", name);
	json_put_text(disk, "state", verdict_name((enum verdict)(number % 3)));
	json_put_text(disk, "health",
		      health_name((enum health_level)(number % (HEALTH_FAILING + 1))));
	json_put_text(disk, "condition",
		      condition_name(number < 3 || number > 5 ? (enum condition)(number % 2)
							      : (enum condition)(number - 1)));
	json_put_text(disk, "forecaster", number % 2 ? "rule" : "mobilenet");
	json_put_flag(disk, "stalled", number == 6);
	json_put_text(disk, "unresponsive",
		      number == 7 ? "hung"
		      : number > 7
			      ? controller_fault_of_state(controller_states[(number - 8) % states])
			      : NULL);
	put_counters(disk, second);
	return disk;
}

static json_object *stall_status(enum stall_cause cause)
{
	struct stall stall = {.cause = cause,
			      .failed = 12,
			      .victim_count = 3,
			      .culprit_count = cause <= CAUSE_DISCARDS};
	json_object *object =
		json_tokener_parse("{'name':'nvme11n1','duration_s':41,'worst_ns':28e7}");

	stall.victims[0] = (struct stall_victim){
		{OWNER_PROCESS, "postgres", "/system.slice/postgresql.service"}, 7, 9112};
	stall.culprits[0] =
		(struct stall_culprit){{OWNER_PROCESS, "tar", "/system.slice/backup.service"},
				       8,
				       (enum io_op)(cause % 4),
				       {2000, 1.9e9},
				       {50, 4.75e7}};
	json_put_count(object, "start_s", (uint64_t)time(NULL) - 86400 * (uint64_t)cause);
	json_put_flag(object, "open", cause == CAUSE_READS);
	json_put_text(object, "explanation", stall_explanation(&stall).text);
	json_put_text(object, "delayed_text", stall_delayed(&stall).text);
	return object;
}

#define ALL_WORDS (8 + COUNT_OF(controller_states))

static struct view view_of(size_t disks)
{
	struct view view = {0};

	for (int64_t second = 1; second <= 3; second++) {
		json_object *status =
			json_tokener_parse("{'version':'0.1.0','devices':[],'stalls':[]}");

		for (size_t i = 0; i < disks; i++)
			json_object_array_add(json_at(status, "/devices"), disk_status(i, second));
		for (enum stall_cause cause = CAUSE_READS; cause <= CAUSE_DEVICE; cause++)
			json_object_array_add(json_at(status, "/stalls"), stall_status(cause));
		cr_assert_eq(view_update(&view, status, 1), 0);
	}
	return view;
}

/* Each word has one space before it and one after, and so has each line's end. To be freed. */
static char *screen_at(const struct view *view, int width, int height, size_t chosen,
		       const char *problem)
{
	wchar_t line[WIDEST + 1], *rest;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	cr_assert_eq(resize_term(height, width), OK);
	screen_draw(view, chosen, problem);
	for (int y = 0; y < height; y++) {
		cr_assert_neq(mvinnwstr(y, 0, line, WIDEST), ERR);
		for (wchar_t *word = wcstok(line, L" >▁", &rest); word;
		     word = wcstok(NULL, L" >▁", &rest))
			fprintf(out, " %ls", word);
		fputs(" \n", out);
	}
	cr_assert_eq(fclose(out), 0);
	return text;
}

static bool is_whole(const char *word, const char *everything)
{
	size_t length = strlen(word);
	char spaced[4 * WIDEST];

	if (strcmp(word, "...") == 0 ||
	    (strspn(word, "0123456789-") == length && strchr(word, '-')))
		return true;
	if (length > 3 && strcmp(word + length - 3, "...") == 0)
		return memmem(LONG_UNIT, sizeof(LONG_UNIT), word, length - 3) && length > 8;
	snprintf(spaced, sizeof(spaced), " %s ", word);
	return strstr(everything, spaced);
}

Test(top, no_word_is_cut_short_at_any_size)
{
	static const int heights[] = {1, 2, 3, 7, 12, 24, 50};
	struct view view = view_of(ALL_WORDS);

	for (size_t chosen = 0; chosen < view.count; chosen++) {
		const char *problem =
			chosen % 2
				? "no agent is running in /run/blkcast; start one with `blkcast run`"
				: NULL;
		char *everything = screen_at(&view, WIDEST, TALLEST, chosen, problem), *rest;

		cr_assert_null(strstr(everything, "..."));
		/* Each width is tried twice, and once with every section in view. */
		for (int width = 1 + (int)chosen % 7; width <= 200; width += 7) {
			int height = heights[((size_t)width / 7 + chosen) % COUNT_OF(heights)];
			char *screen =
				screen_at(&view, width, chosen < 7 ? 50 : height, chosen, problem);

			for (char *word = strtok_r(screen, " \n", &rest); word;
			     word = strtok_r(NULL, " \n", &rest))
				if (!is_whole(word, everything))
					cr_assert_fail("\"%s\" at width %d", word, width);
			free(screen);
		}
		free(everything);
	}
	view_free(&view);
}

static void assert_shows(const char *screen, const char *text)
{
	cr_assert_not_null(strstr(screen, text), "no \"%s\" in\n%s", text, screen);
}

Test(top, every_disk_has_its_verdict_and_health_at_80_by_24)
{
	static const char *const ends[ALL_WORDS] = {
		"unknown unknown",   "fast ok",	      "slow warning",	 "at_limit failing",
		"sick unknown",	     "unproven ok",   "stalled warning", "hung failing",
		"resetting unknown", "connecting ok", "dead warning",	 "no path failing",
		"blocked unknown",   "offline ok"};
	struct view view = view_of(ALL_WORDS);

	for (size_t chosen = 0; chosen < view.count; chosen++) {
		char *screen = screen_at(&view, 80, 24, chosen, NULL);
		char *row = strstr(screen,
				   cell_of(" nvme%zun1 5.2k 37M 86us 279us 114us ", chosen).text);

		cr_assert_not_null(row, "%s", screen);
		strchr(row, '\n')[1] = '\0';
		assert_shows(row, cell_of(" 12k %s \n", ends[chosen]).text);
		free(screen);
	}
	view_free(&view);
}

Test(top, ops_processes_and_stalls_all_fit_80_by_24_beside_many_disks)
{
	struct view view = view_of(100);
	char *screen = screen_at(&view, 80, 24, 99, NULL);

	assert_shows(screen,
		     " OP IOPS BYTES/s P50 P99 MEAN WAIT \n read 5k 20M 85us 100us 100us 20us \n"
		     " write 250 16M 250us 299us 300us 2ms \n flush 20 - 6ms 7.0ms 7ms 10us \n"
		     " discard 2 2G 40ms 50ms 50ms 10us \n");
	assert_shows(screen, " UNIT \n 数据库数据 77 5k ");
	assert_shows(screen, " tar 4194304 250 0 16M 0 2ms backup.service \n");
	assert_shows(screen, " nvme11n1 41s+ 280ms reads: backup.service (tar), 1.9 GB/s, ");
	free(screen);
	screen = screen_at(&view, 160, 60, 0, NULL);
	assert_shows(
		screen,
		" 114us 7.0ms 50ms 12k 1.0k 100% unknown mobilenet 100/100 999us 100/100 unknown \n");
	assert_shows(screen, " " LONG_UNIT " \n");
	assert_shows(screen, " postgresql, 9,112 +2 device: nothing on this host explains it \n");
	cr_assert_null(strstr(screen, "idle"));
	free(screen);
	view_free(&view);
}

Test(top, what_is_paused_or_steered_shows_with_its_reason_at_80_by_24)
{
	struct view view = view_of(3);

	json_object_object_add(
		view.disks[0].status, "pause",
		json_tokener_parse("{'id':null,'reason':'monthly scrub','remaining_s':7190}"));
	json_object_object_add(view.disks[1].status, "steered",
			       json_tokener_parse("[{'target':'md0','action':'write-mostly',"
						  "'reason':'lastingly slow','dry_run':false}]"));
	char *screen = screen_at(&view, 80, 24, 0, NULL);
	assert_shows(screen, " unknown paused unknown \n");
	assert_shows(screen, " fast steered ok \n");
	assert_shows(screen, " slow warning \n");
	assert_shows(screen, " the host is paused for another 2h 0m: monthly scrub \n");
	free(screen);
	screen = screen_at(&view, 80, 24, 1, NULL);
	assert_shows(screen, " it is steered in md0: write-mostly (lastingly slow) \n");
	cr_assert_null(strstr(screen, "scrub"));
	free(screen);
	view_free(&view);
}

Test(top, an_agent_with_no_disk_or_that_started_again_shows_no_figures)
{
	struct view view = view_of(0);
	json_object *status = json_tokener_parse("{'devices':[]}");
	char *screen = screen_at(&view, 80, 24, 0, NULL);

	assert_shows(screen, " disks 0-0 of 0 ");
	free(screen);
	view_free(&view);
	view = view_of(1);
	json_object_array_add(json_at(status, "/devices"), disk_status(0, 1));
	cr_assert_eq(view_update(&view, status, 1), 0);
	screen = screen_at(&view, 80, 24, 0, NULL);
	assert_shows(screen, " nvme0n1 - - - - - - 12k ");
	assert_shows(screen, " read - - - - - - \n");
	free(screen);
	view_free(&view);
}
