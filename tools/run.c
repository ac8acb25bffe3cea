#include <string.h>

#include "agent/agent.h"
#include "agent/folders.h"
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

int command_run(int argc, char **argv)
{
	struct text_list devices, excluded = {0};
	struct agent_settings settings = {
		.devices = devices.items,
		.excluded = excluded.items,
		.state_dir = DEFAULT_STATE_DIR,
		.run_dir = DEFAULT_RUN_DIR,
		.learner = {.task = LATENCY_TASK_DEFAULTS, .retrain_ns = 600 * NS_PER_S},
	};
	struct task_options task = {0};
	const char *model_path = NULL, *listen = "off", *smart = "off";
	uint64_t ring_bytes = 4 << 20;
	const struct option_row table[] = {
		{"exclude", "DEVICE", "leave out the disks beneath it; may be repeated",
		 OPTION_LIST, &excluded},
		{"state-dir", "DIR", "where models are kept (default " DEFAULT_STATE_DIR ")",
		 OPTION_TEXT, &settings.state_dir},
		{"run-dir", "DIR", "where the socket is (default " DEFAULT_RUN_DIR ")", OPTION_TEXT,
		 &settings.run_dir},
		{"model", "MODEL", "use this model for every disk, and learn nothing", OPTION_TEXT,
		 &model_path},
		TASK_OPTION_ROWS(task),
		{"retrain", "TIME", "the longest wait between rounds of learning (default 10m)",
		 OPTION_DURATION, &settings.learner.retrain_ns, NS_PER_S},
		{"user", "USER", "whom to run as (default blkcast, or else nobody)", OPTION_TEXT,
		 &settings.user},
		{"group", "GROUP", "who may ask for status (default blkcast, or else root)",
		 OPTION_TEXT, &settings.group},
		RING_OPTION_ROW(ring_bytes, "4MiB"),
		{"listen", "off", "open no network port, as this version never does", OPTION_TEXT,
		 &listen},
		{"smart", "off", "read no SMART data, as this version never does", OPTION_TEXT,
		 &smart},
		{0},
	};
	int status = options_parse(&usage, table, argc, argv, &devices);

	if (status == OPTIONS_PARSED)
		status = task_options_resolve(&usage, &task, model_path, &settings.learner.task,
					      &settings.learner.method);
	if (status != OPTIONS_PARSED)
		return status;
	if (strcmp(listen, "off") != 0 || strcmp(smart, "off") != 0)
		return options_complain(
			&usage,
			"this version has no HTTP server or SMART thread: --listen and --smart take only \"off\"");
	settings.ring_bytes = ring_size_round_up(ring_bytes);

	struct error err;
	struct latency_model *pinned = model_path ? latency_model_load(model_path, &err) : NULL;
	settings.learner.pinned = pinned;
	status = command_exit(model_path && !pinned ? -1 : agent_run(&settings, &err), &err);
	latency_model_free(pinned);
	return status;
}
