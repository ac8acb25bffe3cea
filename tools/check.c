#include <stdlib.h>
#include <string.h>

#include "agent/core/directories.h"
#include "agent/disk/stack.h"
#include "agent/slowness/slowness.h"
#include "tools/command.h"
#include "tools/notes.h"
#include "tools/order.h"

static const struct usage_text usage = {
	"blkcast check",
	"[DISK...] [--limit N] [--run-dir DIR]",
	"Prints one line on those disks, or with none on all, as a plugin for Nagios, Icinga or\n"
	"the like does. The exit status is 0 for OK; 1, a warning, if a disk is unproven or slower\n"
	"than its peers; 2, critical, if one is sick, unresponsive or has vanished; and 3 if it\n"
	"cannot tell. The line ends in the weight that a load balancer would be given.\n\n"
	"A DISK is as for `blkcast pause`. Needs root, or membership of the agent's group.",
	0,
	OPTIONS_MAX_LIST,
};

/* From the best to the worst. */
enum level { OK, UNKNOWN, WARNING, CRITICAL };

static const struct {
	const char *name;
	int status;
} levels[] = {{"OK", 0}, {"UNKNOWN", 3}, {"WARNING", 1}, {"CRITICAL", 2}};

struct finding {
	enum level level;
	char text[192];
};

static bool flag_at(json_object *disk, const char *pointer)
{
	return json_object_get_boolean(json_at(disk, pointer));
}

static struct finding examine(json_object *disk, double limit)
{
	double slowness = json_number_at(disk, "/slowness");
	struct finding found = {CRITICAL};

	if (json_at(disk, "/why"))
		return (struct finding){CRITICAL, "has vanished"};
	/* A firmware update resets the controller. */
	if (json_at(disk, "/unresponsive") && !flag_at(disk, "/paused")) {
		snprintf(found.text, sizeof(found.text), "is unresponsive (%s)",
			 json_text_at(disk, "/unresponsive"));
		return found;
	}
	if (flag_at(disk, "/lasting_slow")) {
		found.level = slowness >= limit ? CRITICAL : WARNING;
		snprintf(found.text, sizeof(found.text),
			 "is sick, and %.1f times slower than it should be: %s", slowness,
			 note_of_slowness(disk).text);
		return found;
	}
	if (!json_at(disk, "/weight"))
		return (struct finding){
			UNKNOWN, "is not known yet, as the state directory has not answered"};
	if (strcmp(json_text_at(disk, "/condition"), "unproven") == 0)
		return (struct finding){WARNING,
					"was sick, and has had too little I/O since to tell"};
	return flag_at(disk, "/slower_than_peers")
		       ? (struct finding){WARNING, "is slower than its peers"}
		       : (struct finding){OK};
}

/* A bar would begin the performance data. */
static void put_plainly(const char *text)
{
	for (; *text; text++)
		putchar(*text == '|' || (unsigned char)*text < ' ' ? '?' : *text);
}

static enum level report(json_object *disks, double limit)
{
	size_t count = json_length(disks), well = 0;
	double weight = NAN, slowness = NAN;
	enum level worst = OK;
	bool all_vanished = true;

	for (size_t i = 0; i < count; i++) {
		json_object *disk = json_object_array_get_idx(disks, i);
		enum level level = examine(disk, limit).level;

		worst = level > worst ? level : worst;
		well += level == OK;
		all_vanished &= json_at(disk, "/why") != NULL;
		weight = fmin(weight, json_number_at(disk, "/weight"));
		slowness = fmax(slowness, json_number_at(disk, "/slowness"));
	}
	printf("BLKCAST %s - %zu of %zu disks without fault", levels[worst].name, well, count);
	for (size_t i = 0; i < count; i++) {
		json_object *disk = json_object_array_get_idx(disks, i),
			    *pause = json_at(disk, "/pause");
		struct finding found = examine(disk, limit);

		if (found.level != OK)
			printf("; %s %s", json_text_at(disk, "/name"), found.text);
		if (pause) {
			printf("; %s is ", json_text_at(disk, "/name"));
			put_plainly(note_of_pause(pause).text);
		}
	}
	weight = all_vanished ? LEAST_WEIGHT : weight;
	if (!isnan(weight))
		printf(" | weight=%.0f%%", weight);
	if (!isnan(weight) && !isnan(slowness))
		printf(" slowness=%.2f", slowness);
	putchar('\n');
	return worst;
}

static enum level cannot_tell(const char *why)
{
	fputs("BLKCAST UNKNOWN - ", stdout);
	put_plainly(why);
	putchar('\n');
	return UNKNOWN;
}

int command_check(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR, *given = "1";
	const struct option_row table[] = {
		{"limit", "N", "a sick disk whose slowness is below this is only a warning",
		 OPTION_TEXT, &given},
		RUN_DIR_OPTION_ROW(run_dir),
		{0},
	};
	struct text_list names;
	struct error err;
	double limit = 1;
	int status = options_parse(&usage, table, argc, argv, &names);

	if (status == OPTIONS_PARSED && !(parse_number(given, &limit) && limit >= 1))
		status = options_complain(
			&usage, "--limit is \"%s\", expected a number of 1 or more", given);
	/* To a monitor, the usual status for that would mean critical. */
	if (status != OPTIONS_PARSED)
		return status == EXIT_USAGE ? levels[cannot_tell("wrong usage")].status : status;
	json_object *answer =
		order_send(run_dir, order_new("check", &names, STACK_SERVING), NULL, &err);
	json_object *disks = json_at(answer, "/disks");
	enum level level = json_length(disks)
				   ? report(disks, limit)
				   : cannot_tell(answer ? "the agent traces no disk" : err.text);
	json_object_put(answer);
	return levels[level].status;
}
