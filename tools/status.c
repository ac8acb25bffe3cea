
#include "agent/core/directories.h"
#include "base/json.h"
#include "model/trace/io.h"
#include "tools/command.h"
#include "tools/notes.h"

static const struct usage_text usage = {
	"blkcast status",
	"[--run-dir DIR] [--json]",
	"Asks the running agent for each disk's counts, verdict and forecaster. Precision and\n"
	"recall score the verdicts that it published over the last 30 s of traffic; RULE is\n"
	"the same for the simple rule. EXPECTED is how long the commonest read would take now.\n"
	"DODGED is the share of recent reads' lateness that lay in the tenth of them expected\n"
	"to be slowest; chance is 0.10. CONDITION is healthy, sick, at_limit, unproven or unknown,\n"
	"and SLOWNESS is how many times slower than it should be the disk is. The second table\n"
	"has the load of the last few seconds: LATENCY is the mean time in the driver and the\n"
	"device, and WAIT the mean time before that. --json adds whose load it is. Needs root, or\n"
	"membership of the agent's group.",
};

#define ROW "%-10s %-7s %-10s %9s %9s %6s %9s %12s %7s %7s %5s %7s %8s %6s %11s %-9s %8s\n"
#define LOAD_ROW "%-7s %-10s %9s %9s %9s %9s\n"
#define DRIVE_ROW "%-12s %-20s %-8s %6s  %s\n"

static const char *text_in(json_object *object, const char *key)
{
	const char *text = json_object_get_string(json_object_object_get(object, key));

	return text ? text : "-";
}

static struct quantity share_in(json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);
	struct quantity share = {"-"};

	if (value)
		snprintf(share.text, sizeof(share.text), "%.2f", json_object_get_double(value));
	return share;
}

static struct quantity duration_at(json_object *object, const char *pointer)
{
	double ns = json_number_at(object, pointer);

	return isnan(ns) ? (struct quantity){"-"} : format_duration((int64_t)ns);
}

static void print_device(json_object *device)
{
	int64_t threshold_ns =
		json_object_get_int64(json_object_object_get(device, "threshold_ns"));
	json_object *rule = json_object_object_get(device, "rule");
	char rule_score[2 * sizeof(struct quantity)];

	snprintf(rule_score, sizeof(rule_score), "%s/%s", share_in(rule, "precision").text,
		 share_in(rule, "recall").text);
	printf(ROW, text_in(device, "name"),
	       json_at(device, "/unresponsive") ? text_in(device, "unresponsive")
	       : json_object_get_boolean(json_object_object_get(device, "lasting_slow"))
		       ? "lasting"
		       : text_in(device, "state"),
	       text_in(device, "forecaster"),
	       threshold_ns ? format_duration(threshold_ns).text : "-",
	       share_in(device, "precision").text, share_in(device, "recall").text, rule_score,
	       text_in(device, "completed"), text_in(device, "pending"), text_in(device, "threads"),
	       text_in(device, "lost"), text_in(device, "untimed"),
	       duration_at(device, "/expected_ns").text, share_in(device, "dodged").text,
	       share_in(rule, "dodged").text, text_in(device, "condition"),
	       share_in(device, "slowness").text);
}

/* A row for each op that a disk has had lately. */
static void print_loads(json_object *devices)
{
	bool any = false;

	for (size_t i = 0; i < json_length(devices); i++) {
		json_object *device = json_object_array_get_idx(devices, i);

		for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
			json_object *load =
				json_object_object_get(json_at(device, "/recent"), io_op_name(op));
			double ios = json_number_at(load, "/ios");
			char rate[32];

			if (!(ios > 0))
				continue;
			if (!any)
				printf("\n" LOAD_ROW, "OP", "DISK", "IOPS", "BYTES/s", "LATENCY",
				       "WAIT");
			any = true;
			snprintf(rate, sizeof(rate), "%.*f", ios < 10 ? 2 : 0, ios);
			printf(LOAD_ROW, io_op_name(op), text_in(device, "name"), rate,
			       op == IO_FLUSH ? "-"
					      : format_bytes(json_number_at(load, "/bytes")).text,
			       duration_at(load, "/latency_ns").text,
			       duration_at(load, "/wait_ns").text);
		}
	}
}

static void print_notes(json_object *device)
{
	if (json_object_get_boolean(json_at(device, "/lasting_slow")))
		printf("%s is sick: %s\n", text_in(device, "name"), note_of_slowness(device).text);
	for (size_t i = 0; *note_of_disk(device, i).text; i++)
		printf("%s is %s\n", text_in(device, "name"), note_of_disk(device, i).text);
	if (json_object_get_boolean(json_at(device, "/slower_than_peers")))
		printf("%s has been %.2f times slower than its peers\n", text_in(device, "name"),
		       json_number_at(device, "/peer_ratio"));
}

static void print_drive(json_object *drive)
{
	json_object *risk = json_at(drive, "/risk"), *reason = json_at(drive, "/reasons/0");
	char percent[16] = "-";

	if (risk)
		snprintf(percent, sizeof(percent), "%.1f%%", 100 * json_object_get_double(risk));
	printf(DRIVE_ROW, text_in(drive, "device"), text_in(drive, "serial"),
	       text_in(drive, "health"), percent,
	       reason ? json_object_get_string(reason) : "not polled yet");
}

static void print_vanished(json_object *disk)
{
	json_object *mounts = json_at(disk, "/mounts");

	printf("%-10s vanished at %s: %s", text_in(disk, "name"), text_in(disk, "time"),
	       text_in(disk, "why"));
	for (size_t i = 0; i < json_length(mounts); i++)
		printf(" %s", json_object_get_string(json_object_array_get_idx(mounts, i)));
	putchar('\n');
}

static void print_table(json_object *status, json_object *devices)
{
	printf("blkcast %s, up %s s, %s kernels%s\n", text_in(status, "version"),
	       text_in(status, "uptime_s"), text_in(status, "kernels"),
	       json_object_get_boolean(json_object_object_get(status, "pinned")) ? ", model pinned"
										 : "");
	printf(ROW, "DISK", "STATE", "FORECASTER", "THRESHOLD", "PRECISION", "RECALL", "RULE P/R",
	       "COMPLETED", "PENDING", "THREADS", "LOST", "UNTIMED", "EXPECTED", "DODGED",
	       "RULE DODGED", "CONDITION", "SLOWNESS");
	for (size_t i = 0; i < json_object_array_length(devices); i++)
		print_device(json_object_array_get_idx(devices, i));
	for (size_t i = 0; i < json_object_array_length(devices); i++)
		print_notes(json_object_array_get_idx(devices, i));
	for (size_t i = 0; i < json_length(json_at(status, "/pauses")); i++) {
		json_object *pause = json_object_array_get_idx(json_at(status, "/pauses"), i);

		printf("%s is %s\n", note_pause_subject(pause), note_of_pause(pause).text);
	}
	if (json_at(status, "/steer_problem"))
		printf("%s\n", text_in(status, "steer_problem"));
	for (size_t i = 0; i < json_length(json_at(status, "/vanished")); i++)
		print_vanished(json_object_array_get_idx(json_at(status, "/vanished"), i));
	print_loads(devices);
	json_object *drives = json_object_object_get(status, "drives");
	size_t count = json_length(drives);
	if (count)
		printf("\n" DRIVE_ROW, "DRIVE", "SERIAL", "HEALTH", "RISK", "WHY");
	for (size_t i = 0; i < count; i++)
		print_drive(json_object_array_get_idx(drives, i));
	if (json_at(status, "/smart_problem"))
		printf("\n%s\n", text_in(status, "smart_problem"));
}

static int show(const char *run_dir, bool as_json, struct error *err)
{
	json_object *status = command_ask(run_dir, "status", err);

	if (!status)
		return -1;
	if (as_json)
		puts(json_object_to_json_string_ext(status, JSON_FOR_PEOPLE));
	else
		print_table(status, json_at(status, "/devices"));
	json_object_put(status);
	return 0;
}

int command_status(int argc, char **argv)
{
	const char *run_dir = DEFAULT_RUN_DIR;
	bool as_json = false;
	const struct option_row table[] = {
		RUN_DIR_OPTION_ROW(run_dir),
		{"json", NULL, "print every field, as JSON", OPTION_FLAG, &as_json},
		{0},
	};
	struct text_list operands;
	struct error err;
	int status = options_parse(&usage, table, argc, argv, &operands);

	return status != OPTIONS_PARSED ? status : command_exit(show(run_dir, as_json, &err), &err);
}
