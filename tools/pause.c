/* The commands for routine work: pause, resume and accept. */
#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/slowness/pauses.h"
#include "tools/command.h"
#include "tools/notes.h"
#include "tools/order.h"

#define ABOUT_DISKS                                                                          \
	"A DISK is a traced disk's name or identity, a partition, a link to one, an md or\n" \
	"dm device, or a mount point, and stands for the disks beneath it. Needs root."

static const struct usage_text pause_usage = {
	"blkcast pause",
	"[DISK...] --for TIME [--reason TEXT] [--run-dir DIR]",
	"Pauses judging and steering for those disks, or with none for the whole host, as for a\n"
	"scrub, a firmware update or a replacement. A disk keeps its condition and its weight,\n"
	"and its I/O teaches the agent nothing. The pause outlasts a restart. Giving it again\n"
	"sets a new end.\n\n" ABOUT_DISKS,
	0,
	OPTIONS_MAX_LIST,
};

static const struct usage_text resume_usage = {
	"blkcast resume",
	"[DISK...] [--run-dir DIR]",
	"Ends the pauses of those disks, or with none every pause.\n\n" ABOUT_DISKS,
	0,
	OPTIONS_MAX_LIST,
};

static const struct usage_text accept_usage = {
	"blkcast accept",
	"DISK... [--keep-peers] [--run-dir DIR]",
	"Accepts each disk's present speed as its normal, as after a move to slower storage. The\n"
	"agent forgets the disk's baseline and any sickness, learns from its next I/O, and no\n"
	"longer compares it with other disks of its model.\n\n" ABOUT_DISKS,
	1,
	OPTIONS_MAX_LIST,
	"a DISK",
};

static int give(const char *run_dir, json_object *request, void (*print)(json_object *answer))
{
	struct error unstored, err;
	json_object *answer = order_send(run_dir, request, &unstored, &err);

	if (!answer)
		return command_exit(-1, &err);
	print(answer);
	json_object_put(answer);
	if (*unstored.text)
		return command_exit(
			fail_at(&unstored, "that is in force, but may not outlast a restart"),
			&unstored);
	return EXIT_SUCCESS;
}

static void print_paused(json_object *answer)
{
	json_object *pauses = json_at(answer, "/pauses");

	for (size_t i = 0; i < json_length(pauses); i++) {
		json_object *pause = json_object_array_get_idx(pauses, i);

		printf("%s is %s\n", note_pause_subject(pause), note_of_pause(pause).text);
	}
}

int command_pause(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR, *reason = "";
	int64_t length_ns = 0;
	const struct option_row table[] = {
		{"for", "TIME", "how long, such as 2h; at most 30d", OPTION_DURATION, &length_ns,
		 NS_PER_S},
		{"reason", "TEXT", "why, for `status`, `top` and the metrics to show", OPTION_TEXT,
		 &reason},
		RUN_DIR_OPTION_ROW(run_dir),
		{0},
	};
	struct text_list disks;
	int status = options_parse(&pause_usage, table, argc, argv, &disks);

	if (status != OPTIONS_PARSED)
		return status;
	if (!length_ns || length_ns > PAUSE_LONGEST_NS)
		return options_complain(&pause_usage, "expected --for, with a time of at most 30d");
	if (strlen(reason) > PAUSE_REASON_BYTES)
		return options_complain(&pause_usage, "--reason is over the limit of %d bytes",
					PAUSE_REASON_BYTES);
	json_object *request = order_new("pause", &disks, 0);
	json_put_figure(request, "duration_s", (double)length_ns / NS_PER_S);
	json_put_text(request, "reason", reason);
	return give(run_dir, request, print_paused);
}

static void print_resumed(json_object *answer)
{
	json_object *pauses = json_at(answer, "/pauses");

	for (size_t i = 0; i < json_length(pauses); i++)
		printf("%s is no longer paused\n",
		       note_pause_subject(json_object_array_get_idx(pauses, i)));
	if (!json_length(pauses))
		puts("there was no pause to end");
}

int command_resume(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR;
	const struct option_row table[] = {RUN_DIR_OPTION_ROW(run_dir), {0}};
	struct text_list disks;
	int status = options_parse(&resume_usage, table, argc, argv, &disks);

	return status != OPTIONS_PARSED
		       ? status
		       : give(run_dir, order_new("resume", &disks, 0), print_resumed);
}

static void print_accepted(json_object *answer)
{
	json_object *names = json_at(answer, "/accepted");

	for (size_t i = 0; i < json_length(names); i++)
		printf("%s will learn its normal speed from its next I/O\n",
		       json_object_get_string(json_object_array_get_idx(names, i)));
}

int command_accept(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR;
	bool keep_peers = false;
	const struct option_row table[] = {
		{"keep-peers", NULL,
		 "compare it with other disks of its model all the same, as\nafter a change to all of them; this also undoes that part\nof an earlier accept",
		 OPTION_FLAG, &keep_peers},
		RUN_DIR_OPTION_ROW(run_dir),
		{0},
	};
	struct text_list disks;
	int status = options_parse(&accept_usage, table, argc, argv, &disks);

	if (status != OPTIONS_PARSED)
		return status;
	json_object *request = order_new("accept", &disks, 0);
	json_put_flag(request, "keep_peers", keep_peers);
	return give(run_dir, request, print_accepted);
}
