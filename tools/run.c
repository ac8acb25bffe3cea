#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/core/directories.h"
#include "agent/stall/stalls.h"
#include "model/stall/stall.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast run",
	"[DEVICE...] [OPTION...]",
	"Traces disks, learns each one, and forecasts its slow runs until stopped. Needs root,\n"
	"which only a small helper keeps. `blkcast status` shows the result.\n\n"
	"A DEVICE is a disk, a partition, a link to one, an md or dm device, or a mount point,\n"
	"and stands for the disks beneath it. With none, every local disk is traced, also\n"
	"those that come later; loop and network disks are traced only when named.",
	0,
	OPTIONS_MAX_LIST,
};

/* The options that need more work before they are settings. */
struct given {
	struct text_list devices, excluded, smart_models, smart_devices, smart_excluded;
	struct task_options task;
	const char *model_path, *hook, *steer_md, *steer_ceph, *listen, *agent_check, *smart;
	uint64_t ring_bytes;
};

static int parse(int argc, char **argv, struct given *given, struct agent_settings *settings)
{
	const struct option_row table[] = {
		{"exclude", "DEVICE", "leave out the disks beneath it; may be repeated",
		 OPTION_LIST, &given->excluded},
		{"state-dir", "DIR",
		 "where models and stalls are kept (default " DEFAULT_STATE_DIR ")", OPTION_TEXT,
		 &settings->state_dir},
		RUN_DIR_OPTION_ROW(settings->run_dir),
		{"stall-space", "SIZE",
		 "the most that stalls, events and their traces take there\n(default 64MiB)",
		 OPTION_SIZE, &settings->stall_space_bytes, 1 << 20, 1 << 30},
		STALL_LIMIT_OPTION_ROW(settings->stall_limit_ns),
		{"model", "MODEL", "use this model for every disk, and learn nothing", OPTION_TEXT,
		 &given->model_path},
		{"rule-only", NULL, "stay on the simple rule, and train no net", OPTION_FLAG,
		 &settings->learner.rule_only},
		TASK_OPTION_ROWS(given->task),
		{"retrain", "TIME", "the longest wait between rounds of learning (default 10m)",
		 OPTION_DURATION, &settings->learner.retrain_ns, NS_PER_S},
		{"on-event", "PROGRAM",
		 "run it for each event, as the agent's user, with the kind, the\ndisk's name and its id as arguments and the JSON as input",
		 OPTION_TEXT, &given->hook},
		{"on-event-limit", "TIME", "kill it after this long (default 10s)", OPTION_DURATION,
		 &settings->hook_time_limit_ns, NS_PER_MS},
		{"steer-md", "MODE",
		 "flag a lastingly slow RAID1 member write-mostly, so that\nit gets no reads: on, dry-run or off (the default)",
		 OPTION_TEXT, &given->steer_md},
		{"steer-ceph", "MODE",
		 "lower the primary affinity of the OSDs on a lastingly slow\ndisk: on, dry-run or off (the default)",
		 OPTION_TEXT, &given->steer_ceph},
		{"steer-ceph-limit", "N",
		 "the most OSDs of the whole cluster that may be lowered\nat once (default: a tenth, rounded up)",
		 OPTION_COUNT, &settings->steer.ceph_limit, 1, 100000},
		{"steer-gap", "TIME",
		 "the least time from a change to an array or an OSD until\nreads are moved off it again (default 30s)",
		 OPTION_DURATION, &settings->steer.gap_ns, NS_PER_S, 86400 * NS_PER_S},
		{"user", "USER", "whom to run as (default blkcast, or else an unused uid)",
		 OPTION_TEXT, &settings->user},
		{"group", "GROUP",
		 "who may read status and the board (default blkcast, or else root)", OPTION_TEXT,
		 &settings->group},
		RING_OPTION_ROW(given->ring_bytes, "512KiB,\nand 4MiB more while the disk is busy"),
		{"tracers", "N", "the most threads to trace with (default: half the cores)",
		 OPTION_COUNT, &settings->tracer_threads, 1, TRACER_MAX_THREADS},
		{"listen", "HOST:PORT|off",
		 "where to serve /metrics and /check\n(default " DEFAULT_LISTEN ")", OPTION_TEXT,
		 &given->listen},
		{"agent-check", "HOST:PORT",
		 "tell HAProxy's agent checks there the weight of the disk\nor mount point that each one names",
		 OPTION_TEXT, &given->agent_check},
		{"smart", "TIME|off", "how often to read every drive's health (default 30m)",
		 OPTION_TEXT, &given->smart},
		{"smart-device", "DEVICE:TYPE",
		 "also read a drive that smartctl's scan misses, such as\n/dev/sda:cciss,0; may be repeated",
		 OPTION_LIST, &given->smart_devices},
		{"smart-exclude", "DEVICE", "never run smartctl on that drive; may be repeated",
		 OPTION_LIST, &given->smart_excluded},
		{"smart-model", "MODEL",
		 "a failure model from `smart train`, for its kind of drive;\nmay be given once for each kind",
		 OPTION_LIST, &given->smart_models},
		{"time-scale", "N",
		 "for tests: judge slowness, learn and steer N times as often,\nand divide --retrain and --steer-gap by N (default 1)",
		 OPTION_COUNT, &settings->time_scale, 1, 200},
		{0},
	};

	return options_parse(&usage, table, argc, argv, &given->devices);
}

static int check_smart_devices(const char *option, const struct text_list *list, struct error *err)
{
	struct smart_device device;

	for (int i = 0; i < list->count; i++)
		if (smart_device_parse(list->items[i], &device, err) < 0)
			return fail_at(err, "%s is \"%s\"", option, list->items[i]);
	return 0;
}

static int parse_steer_mode(const char *option, const char *text, enum steer_mode *mode,
			    struct error *err)
{
	*mode = strcmp(text, "on") == 0	       ? STEER_ON
		: strcmp(text, "dry-run") == 0 ? STEER_DRY_RUN
					       : STEER_OFF;
	if (*mode == STEER_OFF && strcmp(text, "off") != 0)
		return fail(err, "%s is \"%s\", expected on, dry-run or off", option, text);
	return 0;
}

static int settle(const struct given *given, struct agent_settings *settings)
{
	const char *listen = given->listen ? given->listen : DEFAULT_LISTEN;
	struct error err;

	if (strcmp(listen, "off") != 0 && tcp_resolve(&settings->listen, listen, &err) < 0)
		return options_complain(&usage, "--listen is \"%s\": %s", listen, err.text);
	if (given->agent_check && tcp_resolve(&settings->agent_check, given->agent_check, &err) < 0)
		return options_complain(&usage, "--agent-check is \"%s\": %s", given->agent_check,
					err.text);
	settings->listen.optional = !given->listen;
	if (strcmp(given->smart, "off") != 0 &&
	    (!parse_duration(given->smart, &settings->smart_period_ns) ||
	     settings->smart_period_ns < NS_PER_S))
		return options_complain(&usage,
					"--smart is \"%s\", expected off, or a time of 1s or more",
					given->smart);
	if (given->smart_models.count && !settings->smart_period_ns)
		return options_complain(&usage,
					"--smart-model and --smart off contradict each other");
	if (given->smart_devices.count && !settings->smart_period_ns)
		return options_complain(&usage,
					"--smart-device and --smart off contradict each other");
	if (check_smart_devices("--smart-device", &given->smart_devices, &err) < 0 ||
	    check_smart_devices("--smart-exclude", &given->smart_excluded, &err) < 0)
		return options_complain(&usage, "%s", err.text);
	if (parse_steer_mode("--steer-md", given->steer_md, &settings->steer.md, &err) < 0 ||
	    parse_steer_mode("--steer-ceph", given->steer_ceph, &settings->steer.ceph, &err) < 0)
		return options_complain(&usage, "%s", err.text);
	if (given->model_path && settings->learner.rule_only)
		return options_complain(&usage, "--model and --rule-only contradict each other");
	settings->ring_bytes =
		given->ring_bytes ? ring_size_round_up(given->ring_bytes) : SMALL_RING_BYTES;
	settings->large_ring_bytes = given->ring_bytes ? 0 : LARGE_RING_BYTES;
	return task_options_resolve(&usage, &given->task, given->model_path,
				    &settings->learner.task, &settings->learner.method);
}

static int run(struct agent_settings settings, const struct given *given, struct error *err)
{
	const char *model_path = given->model_path, *hook = given->hook;
	char program[PATH_MAX];

	/* The agent changes directory. */
	settings.hook = hook ? realpath(hook, program) : NULL;
	if (hook && !settings.hook)
		return fail(err,
			    "--on-event %s: %m; give the path of a program, as no shell is used",
			    hook);
	struct latency_model *pinned = model_path ? latency_model_load(model_path, err) : NULL;
	settings.learner.pinned = pinned;
	bool failed = (model_path && !pinned) ||
		      (settings.smart_period_ns &&
		       risk_models_load(&settings.risk_models, given->smart_models.items, err) < 0);
	int result = failed ? -1 : agent_run(&settings, err);
	risk_models_free(&settings.risk_models);
	latency_model_free(pinned);
	return result;
}

int command_run(int argc, char **argv)
{
	struct given given = {.steer_md = "off", .steer_ceph = "off", .smart = "30m"};
	struct agent_settings settings = {
		.devices = given.devices.items,
		.excluded = given.excluded.items,
		.smart_choice = {given.smart_devices.items, given.smart_excluded.items},
		.state_dir = DEFAULT_STATE_DIR,
		.run_dir = DEFAULT_RUN_DIR,
		.stall_space_bytes = STALLS_DEFAULT_SPACE_BYTES,
		.stall_limit_ns = STALL_LIMIT_NS,
		.tracer_threads = tracer_usual_threads(),
		.learner = {.task = LATENCY_TASK_DEFAULTS, .retrain_ns = 600 * NS_PER_S},
		.steer.gap_ns = 30 * NS_PER_S,
		.hook_time_limit_ns = 10 * NS_PER_S,
		.time_scale = 1,
	};
	struct error err;
	int status = parse(argc, argv, &given, &settings);

	if (status == OPTIONS_PARSED)
		status = settle(&given, &settings);
	if (status != OPTIONS_PARSED)
		return status;
	return command_exit(run(settings, &given, &err), &err);
}
