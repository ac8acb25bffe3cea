/* For libFuzzer: the first byte picks one of our parsers, and the rest is its input. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/date.h"
#include "model/failure/health/risk.h"
#include "model/failure/input/backblaze.h"
#include "model/failure/input/smartctl.h"
#include "model/latency/train/evaluate.h"
#include "model/peers/record_file.h"
#include "model/peers/replay.h"
#include "model/slowness/baseline_file.h"
#include "model/trace/trace.h"

#define MAX_RUN_FLOATS 100000 /* a larger net is only slow */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct error err;
static char folder[] = "/dev/shm/blkcast-fuzz-XXXXXX", path[64];

static void clean_up(void)
{
	unlink(path);
	rmdir(folder);
}

static void read_trace(const char *text)
{
	struct evaluations evaluations;
	struct threshold threshold;
	struct trace trace;

	if (trace_load(&trace, path, &err) < 0)
		return;
	if (threshold_fit(&threshold, (struct threshold_method){THRESHOLD_TANGENT}, trace, &err) ==
	    0)
		evaluate_beside_rules(&evaluations,
				      &(struct latency_model){{4, 2, 1000}, threshold}, trace,
				      trace.count / 2, &err);
	trace_free(&trace);
}

static int judge(void *context, const struct reading *reading, struct error *unused)
{
	static struct risk_models models;
	static struct reading pair[2];
	struct health health;

	if (!models.by_kind[DRIVE_HARD_DISK] &&
	    risk_models_load(&models, (char *[]){NULL}, &err) < 0)
		abort();
	pair[0] = pair[1];
	pair[1] = *reading;
	bool in_order = pair[0].time_s > 0 && pair[0].time_s < pair[1].time_s;
	risk_assess(&health, &models, in_order ? pair : pair + 1, in_order ? 2 : 1);
	return 0;
}

static void read_backblaze(const char *text)
{
	backblaze_read(path, judge, NULL, &err);
}

static void read_attrlog(const char *text)
{
	attrlog_read(path, judge, NULL, &err);
}

static void read_smartctl(const char *text)
{
	static struct smartctl_report report;

	if (smartctl_load(path, &report, &err) == 0)
		judge(NULL, &report.reading, &err);
}

static void read_stored(const char *text)
{
	static struct baseline_file baseline;

	latency_model_free(latency_model_load(path, &err));
	failure_model_free(failure_model_load(path, &err));
	peer_record_load(&(struct peer_record){0}, path, &err);
	baseline_load(&baseline, path, &err);
}

static void read_fleet(const char *text)
{
	struct fleet_history history = {0};

	if (fleet_history_read(&history, path, &err) == 0 &&
	    fleet_history_sort(&history, &err) == 0)
		free(fleet_replay(&history, &PEERS_DEFAULTS, &err));
	fleet_history_free(&history);
}

static void run_net(const char *text)
{
	struct nn_net *net = nn_net_new(text, &err);
	size_t floats = net ? net->weight_count : 0;

	for (size_t i = 0; net && i < net->layer_count; i++)
		floats += nn_shape_size(net->layers[i].shape) + net->layers[i].memory;
	if (net && floats < MAX_RUN_FLOATS) {
		struct nn_tape *tape = nn_tape_new(net, 2, nn_kernels_best());

		nn_backward(tape, nn_forward(tape, 2), net->weights);
		nn_tape_free(tape);
	}
	nn_net_free(net);
}

static void read_units(const char *text)
{
	struct threshold_method method;
	uint64_t count;
	int64_t time;

	if (parse_date(text, &time))
		format_date(time);
	if (parse_duration(text, &time))
		format_duration(time);
	parse_size(text, &count);
	threshold_method_parse(text, &method);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const parsers[])(const char *text) = {
		read_trace,  read_backblaze, read_attrlog, read_smartctl,
		read_stored, run_net,	     read_units,   read_fleet};

	if (!*path && mkdtemp(folder) && atexit(clean_up) == 0)
		snprintf(path, sizeof(path), "%s/attrlog.ST1-Z1.ata.csv", folder);
	if (size == 0)
		return 0;
	char *text = strndup((const char *)data + 1, size - 1);
	FILE *file = fopen(path, "w");
	if (!text || !file || fwrite(data + 1, 1, size - 1, file) != size - 1 || fclose(file) != 0)
		abort();
	parsers[(size_t)(uint8_t)(data[0] - '0') % COUNT_OF(parsers)](text);
	free(text);
	return 0;
}
