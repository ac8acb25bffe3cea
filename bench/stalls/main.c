/* The steps of `bench/run stalls`, which starts the emulated disks and the agent between them. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "bench/stalls/judge.h"
#include "bench/stalls/play.h"
#include "tools/options.h"

static const struct usage_text usage = {
	"bench-stalls",
	"disks | play FOLDER DEVICE... | judge FOLDER",
	"`disks` prints the options of each emulated disk that the plan needs. `play` overwrites those\n"
	"disks, and leaves FOLDER/record. `judge` holds FOLDER/stalls.json against that.",
	1,
	OPTIONS_MAX_LIST,
	"a step",
};

static void print_disk(const struct timing_settings *disk)
{
	printf("--size 4GiB --seed %" PRIu64 " --latency %" PRId64
	       "ns --spread %g --channels %" PRIu64,
	       disk->gc.seed, disk->latency_ns, disk->spread, disk->channels);
	printf(" --bandwidth %" PRIu64 " --iops %" PRIu64 " --flush-latency %" PRId64
	       "ns --discard-speed %" PRIu64,
	       disk->bandwidth, disk->iops, disk->flush_ns, disk->discard_speed);
	printf(" --tail-share %g --tail-latency %" PRId64 "ns", disk->tail_share,
	       disk->tail_latency_ns);
	printf(" --gc-every %" PRIu64 " --gc-lasts %" PRId64 "ns --gc-latency %" PRId64
	       "ns --jitter 0.5",
	       disk->gc.every_bytes, disk->gc.lasts_ns, disk->gc.latency_ns);
	printf(" --freeze-every %" PRId64 "ns --freeze-lasts %" PRId64 "ns --freeze-jitter 0.5\n",
	       disk->freeze.every_ns, disk->freeze.lasts_ns);
}

static int play(const struct plan *plan, const char *folder, char *const *devices,
		struct error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/record", folder);
	struct record *record = record_create(path, plan, err);
	return record ? play_plan(record, devices, folder, err) : -1;
}

static int print_judgement(const char *folder, struct error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/record", folder);
	const struct record *record = record_open(path, err);
	if (!record)
		return -1;
	snprintf(path, sizeof(path), "%s/stalls.json", folder);
	json_object *stalls = json_object_from_file(path);
	if (!json_object_is_type(stalls, json_type_array))
		return fail(err, "%s does not hold the output of `blkcast stalls --json`", path);
	puts(json_object_to_json_string(judge(record, stalls)));
	return 0;
}

int main(int argc, char **argv)
{
	static struct plan plan;
	struct plan_settings settings = {1, 8, 4, 10, 600 * NS_PER_S};
	const struct option_row table[] = {
		{"seed", "N", "for all that is random (default 1)", OPTION_COUNT, &settings.seed},
		{"disks", "N", "with incidents (default 8)", OPTION_COUNT, &settings.disks, 1,
		 PLAN_MAX_DISKS},
		{"quiet-disks", "N", "with none (default 4)", OPTION_COUNT, &settings.quiet_disks,
		 1, PLAN_MAX_DISKS},
		{"incidents", "N", "on each disk that has them (default 10)", OPTION_COUNT,
		 &settings.incidents, 1, PLAN_MAX_INCIDENTS / PLAN_MAX_DISKS},
		{"time", "TIME", "after half a minute of history (default 10m)", OPTION_DURATION,
		 &settings.time_ns, 0, 3600 * NS_PER_S},
		{0},
	};
	struct text_list words;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &words), result = 0;

	if (status != OPTIONS_PARSED)
		return status;
	if (settings.time_ns < (int64_t)settings.incidents * PLAN_SHORTEST_SLOT_NS)
		return options_complain(&usage, "--time must allow %s for each of --incidents",
					format_duration(PLAN_SHORTEST_SLOT_NS).text);
	plan_draw(&plan, &settings);
	if (strcmp(words.items[0], "disks") == 0 && words.count == 1)
		for (size_t i = 0; i < plan.disk_count; i++)
			print_disk(&plan.disks[i]);
	else if (strcmp(words.items[0], "play") == 0 && (size_t)words.count == 2 + plan.disk_count)
		result = play(&plan, words.items[1], words.items + 2, &err);
	else if (strcmp(words.items[0], "judge") == 0 && words.count == 2)
		result = print_judgement(words.items[1], &err);
	else
		return options_complain(&usage, "expected %s", usage.synopsis);
	if (result < 0)
		log_line("%s", err.text);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
