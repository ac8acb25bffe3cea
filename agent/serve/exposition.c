#include "agent/serve/exposition.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/trace/histogram.h"
#include "base/units.h"

#define SECONDS 1e-9
#define INFO_HELP "Always 1. Join on it for the labels."

/* One field of each disk or drive. A row with no help goes on from the one above. */
struct metric {
	const char *name, *help;
	const char *field;  /* a JSON pointer; where it is null there is no sample */
	const char *label;  /* any further one, written out */
	const char *equals; /* for a field of text: the sample is whether it is this */
	double unit;	    /* 0 for 1 */
};

#define ONE_OF(name, help, field, label, value)                  \
	{                                                        \
		name, help, field, label "=\"" value "\"", value \
	}

#define STALLS_OF(help, cause)                                                         \
	{                                                                              \
		"stalls_total", help, "/stalls/by_cause/" cause, "cause=\"" cause "\"" \
	}

static const struct metric disk_metrics[] = {
	{"ios_total", "Reads and writes that have ended.", "/completed"},
	{"io_errors_total", "Reads, writes and flushes that failed.", "/errors"},
	{"untimed_ios_total", "Reads and writes whose end the kernel ran no probe for.",
	 "/untimed"},
	{"lost_events_total", "Events that were dropped or never seen.", "/lost"},
	{"bytes_total", "Bytes that were issued.", "/bytes/read", "op=\"read\""},
	{"bytes_total", NULL, "/bytes/write", "op=\"write\""},
	{"bytes_total", NULL, "/bytes/discard", "op=\"discard\""},
	{"pending_ios", "Requests in flight.", "/pending"},
	{"threads", "Threads that submitted I/O in the last 2 seconds.", "/threads"},
	{"space_used_ratio", "How full the disk is.", "/space_used"},
	{"slow_threshold_seconds",
	 "What is slow for the commonest kind of I/O; 0 before calibration.", "/threshold_ns",
	 .unit = SECONDS},
	{"slow_runs_total", "Runs of slow I/O that have begun.", "/totals/slow_runs"},
	ONE_OF("verdict", "1 for the verdict that stands.", "/state", "verdict", "fast"),
	ONE_OF("verdict", NULL, "/state", "verdict", "slow"),
	ONE_OF("verdict", NULL, "/state", "verdict", "unknown"),
	{"verdict_age_seconds", "Since the verdict was worked out.", "/verdict_age_ns",
	 .unit = SECONDS},
	{"forecasts_total", "I/Os, by the verdict that stood before each and what then happened.",
	 "/totals/hits", "outcome=\"hit\""},
	{"forecasts_total", NULL, "/totals/misses", "outcome=\"miss\""},
	{"forecasts_total", NULL, "/totals/false_alarms", "outcome=\"false_alarm\""},
	{"forecasts_total", NULL, "/totals/quiet", "outcome=\"quiet\""},
	{"expected_read_seconds", "How long the commonest read would take if it were sent now.",
	 "/expected_ns", .unit = SECONDS},
	{"lateness_dodged_ratio",
	 "The share of recent lateness that lay in the tenth of reads expected to be slowest.",
	 "/dodged", "by=\"forecaster\""},
	{"lateness_dodged_ratio", NULL, "/rule/dodged", "by=\"rule\""},
	{"lasting_slow", "1 while the disk is sick.", "/lasting_slow"},
	ONE_OF("condition", "1 for the disk's condition.", "/condition", "condition", "healthy"),
	ONE_OF("condition", NULL, "/condition", "condition", "at_limit"),
	ONE_OF("condition", NULL, "/condition", "condition", "sick"),
	ONE_OF("condition", NULL, "/condition", "condition", "unproven"),
	ONE_OF("condition", NULL, "/condition", "condition", "unknown"),
	{"steered", "How many RAID1 members and OSDs on it are being kept from reads.", "/steered"},
	{"slowness_ratio", "How many times slower it is than it should be at its load.",
	 "/slowness"},
	{"judged_latency_seconds", "The latency of the op that is slowest against its usual.",
	 "/latency_ns", .unit = SECONDS},
	{"usual_latency_seconds", "What that op usually takes at the present load.", "/usual_ns",
	 .unit = SECONDS},
	{"weight_ratio", "The share of its usual load that a balancer is told to give it.",
	 "/weight", .unit = 0.01},
	{"paused", "1 while judging and steering are paused for it, or for the host.", "/paused"},
	{"pause_remaining_seconds", "Until that ends.", "/pause/remaining_s"},
	{"speed_accepted", "1 if the operator has accepted its speed, so that it has no peers.",
	 "/accepted"},
	{"slower_than_peers", "1 while it has been slower than like disks for hours.",
	 "/slower_than_peers"},
	{"peer_ratio", "Its latency over hours, as a multiple of that of like disks.",
	 "/peer_ratio"},
	{"unresponsive_seconds", "How long it has been known not to answer; 0 while it does.",
	 "/unresponsive_s"},
	{"stalled", "1 while a stall is open.", "/stalled"},
	STALLS_OF("Stalls that have ended, by their cause.", "reads"),
	STALLS_OF(NULL, "writes"),
	STALLS_OF(NULL, "flush"),
	STALLS_OF(NULL, "discards"),
	STALLS_OF(NULL, "limit"),
	STALLS_OF(NULL, "errors"),
	STALLS_OF(NULL, "reset"),
	STALLS_OF(NULL, "device"),
	STALLS_OF(NULL, "unclear"),
	{"stall_lost_seconds_total",
	 "The time that I/O lost in those stalls, summed over the I/Os.", "/stalls/lost_ns",
	 .unit = SECONDS},
	{"learning_rounds_total", "Rounds of learning.", "/rounds"},
	{0},
};

static const struct metric cgroup_metrics[] = {
	{"ios_total", "Requests that were issued.", "/ios/read", "op=\"read\""},
	{"ios_total", NULL, "/ios/write", "op=\"write\""},
	{"ios_total", NULL, "/ios/flush", "op=\"flush\""},
	{"ios_total", NULL, "/ios/discard", "op=\"discard\""},
	{"bytes_total", "Bytes that were issued.", "/bytes/read", "op=\"read\""},
	{"bytes_total", NULL, "/bytes/write", "op=\"write\""},
	{"bytes_total", NULL, "/bytes/discard", "op=\"discard\""},
	{"io_seconds_total", "The time from submission to completion, summed over its requests.",
	 "/time_ns", .unit = SECONDS},
	{"lost_seconds_total", "What its late requests took beyond their typical times.",
	 "/lost_ns", .unit = SECONDS},
	{0},
};

static const struct metric drive_metrics[] = {
	ONE_OF("health", "1 for the drive's health.", "/health", "health", "ok"),
	ONE_OF("health", NULL, "/health", "health", "warning"),
	ONE_OF("health", NULL, "/health", "health", "failing"),
	ONE_OF("health", NULL, "/health", "health", "unknown"),
	{"failure_risk_ratio", "A model's chance that the drive fails within 30 days.", "/risk"},
	{"failure_alarm", "1 while that model alarms.", "/alarm"},
	{"opinion_risk_ratio", "The same chance by each paper's model. It does not affect health.",
	 "/opinions/siadfp/risk", "method=\"siadfp\""},
	{"opinion_risk_ratio", NULL, "/opinions/asldp/risk", "method=\"asldp\""},
	{"opinion_risk_ratio", NULL, "/opinions/earlybird/risk", "method=\"earlybird\""},
	{"opinion_alarm", "1 while that paper's model alarms.", "/opinions/siadfp/alarm",
	 "method=\"siadfp\""},
	{"opinion_alarm", NULL, "/opinions/asldp/alarm", "method=\"asldp\""},
	{"opinion_alarm", NULL, "/opinions/earlybird/alarm", "method=\"earlybird\""},
	{"temperature_celsius", "The drive's temperature.", "/attributes/temperature"},
	{"poll_failed", "1 if the last poll hung, or gave nothing where one was due.",
	 "/poll_failed"},
	{"asleep", "1 if the last poll found it in standby, and left it so.", "/asleep"},
	{"missing", "1 if smartctl no longer finds it. Its bad health stands meanwhile.",
	 "/missing"},
	{"poll_age_seconds", "Since smartctl was last asked.", "/age_s"},
	{0},
};

/* Disks, drives, or the cgroups of each disk. */
struct subjects {
	const char *noun; /* the prefix of their metrics, and the label that holds each one's id */
	json_object *array;
};

/* Only printable ASCII is kept, unless the text is known to be printable UTF-8. */
static void put_escaped(FILE *to, const char *text, bool is_printable)
{
	for (; text && *text; text++) {
		if (*text == '"' || *text == '\\')
			fputc('\\', to);
		fputc(is_printable || (*text >= ' ' && *text <= '~') ? *text : '?', to);
	}
}

static void put_label(FILE *to, const char *before, const char *name, const char *value)
{
	fprintf(to, "%s%s=\"", before, name);
	put_escaped(to, value, false);
	fputc('"', to);
}

static void put_list_label(FILE *to, const char *name, json_object *list)
{
	fprintf(to, ",%s=\"", name);
	for (size_t i = 0; i < json_length(list); i++) {
		fputs(i ? ", " : "", to);
		put_escaped(to, json_object_get_string(json_object_array_get_idx(list, i)), true);
	}
	fputc('"', to);
}

static void begin_family(FILE *to, struct subjects subjects, const char *name, const char *type,
			 const char *help)
{
	fprintf(to, "# HELP blkcast_%s_%s %s\n# TYPE blkcast_%s_%s %s\n", subjects.noun, name, help,
		subjects.noun, name, type);
}

/* Leaves the labels open. */
static void begin_sample(FILE *to, struct subjects subjects, const char *name, json_object *subject)
{
	fprintf(to, "blkcast_%s_%s", subjects.noun, name);
	if (strcmp(subjects.noun, "cgroup") != 0) {
		put_label(to, "{", subjects.noun, json_text_at(subject, "/id"));
		return;
	}
	put_label(to, "{", "disk", json_text_at(subject, "/disk"));
	fputs(",cgroup=\"", to);
	put_escaped(to, json_text_at(subject, "/cgroup"), true);
	fputc('"', to);
}

/* A list counts its entries, but not those of a dry run. */
static double sample_of(const struct metric *metric, json_object *value)
{
	double count = 0;

	if (metric->equals)
		return strcmp(json_object_get_string(value), metric->equals) == 0;
	if (!json_object_is_type(value, json_type_array))
		return json_object_get_double(value) * (metric->unit > 0 ? metric->unit : 1);
	for (size_t i = 0; i < json_length(value); i++)
		count += !json_object_get_boolean(
			json_at(json_object_array_get_idx(value, i), "/dry_run"));
	return count;
}

static void put_metrics(FILE *to, struct subjects subjects, const struct metric *metric)
{
	for (; metric->name; metric++) {
		if (metric->help)
			begin_family(to, subjects, metric->name,
				     strstr(metric->name, "_total") ? "counter" : "gauge",
				     metric->help);
		for (size_t i = 0; i < json_length(subjects.array); i++) {
			json_object *subject = json_object_array_get_idx(subjects.array, i);
			json_object *value = json_at(subject, metric->field);

			if (!value)
				continue;
			begin_sample(to, subjects, metric->name, subject);
			fprintf(to, "%s%s} %.15g\n", metric->label ? "," : "",
				metric->label ? metric->label : "", sample_of(metric, value));
		}
	}
}

/* What can change without the subject being another is kept out of the other metrics' labels. */
static void put_labels(FILE *to, struct subjects subjects, const char *name, const char *help,
		       const char *const *fields)
{
	begin_family(to, subjects, name, "gauge", help);
	for (size_t i = 0; i < json_length(subjects.array); i++) {
		json_object *subject = json_object_array_get_idx(subjects.array, i);

		begin_sample(to, subjects, name, subject);
		for (const char *const *field = fields; *field; field++) {
			if (json_object_is_type(json_at(subject, *field), json_type_array))
				put_list_label(to, *field + 1, json_at(subject, *field));
			else
				put_label(to, ",", *field + 1, json_text_at(subject, *field));
		}
		fputs("} 1\n", to);
	}
}

/* One histogram of each disk. A row with no help goes on from the one above. */
struct histogram_metric {
	const char *name, *help, *field, *label;
	size_t step; /* between the bounds that are kept: 2 for 1, 2 and 5, or 3 for 1 and 3 */
};

/* Flushes and discards are slow by nature, so a sum over `op` must not take them in. */
static const struct histogram_metric histogram_metrics[] = {
	{"latency_seconds", "From issue to completion, of I/Os that succeeded.", "/latency/read",
	 ",op=\"read\"", 2},
	{"latency_seconds", NULL, "/latency/write", ",op=\"write\"", 2},
	{"flush_latency_seconds", "From issue to completion, of flushes that succeeded.",
	 "/latency/flush", "", 2},
	{"discard_latency_seconds", "From issue to completion, of discards that succeeded.",
	 "/latency/discard", "", 2},
	{"wait_seconds", "From submission to issue, such as for a tag or a scheduler.",
	 "/wait/read", ",op=\"read\"", 3},
	{"wait_seconds", NULL, "/wait/write", ",op=\"write\"", 3},
	{"wait_seconds", NULL, "/wait/flush", ",op=\"flush\"", 3},
	{"wait_seconds", NULL, "/wait/discard", ",op=\"discard\"", 3},
	{0},
};

static void begin_part(FILE *to, struct subjects disks, json_object *disk,
		       const struct histogram_metric *metric, const char *part)
{
	char name[64];

	snprintf(name, sizeof(name), "%s_%s", metric->name, part);
	begin_sample(to, disks, name, disk);
	fputs(metric->label, to);
}

static void put_histogram(FILE *to, struct subjects disks, json_object *disk,
			  const struct histogram_metric *metric)
{
	json_object *histogram = json_at(disk, metric->field);
	json_object *counts = json_at(histogram, "/counts");
	uint64_t count = 0;

	if (!counts)
		return;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
		count += json_object_get_uint64(json_object_array_get_idx(counts, i));
		if (i % metric->step)
			continue;
		begin_part(to, disks, disk, metric, "bucket");
		if (i + 1 < HISTOGRAM_BUCKETS)
			fprintf(to, ",le=\"%g\"} %" PRIu64 "\n",
				(double)histogram_bounds_ns[i] * SECONDS, count);
		else
			fprintf(to, ",le=\"+Inf\"} %" PRIu64 "\n", count);
	}
	begin_part(to, disks, disk, metric, "sum");
	fprintf(to, "} %.15g\n", json_number_at(histogram, "/sum_ns") * SECONDS);
	begin_part(to, disks, disk, metric, "count");
	fprintf(to, "} %" PRIu64 "\n", count);
}

static void put_histograms(FILE *to, struct subjects disks)
{
	for (const struct histogram_metric *metric = histogram_metrics; metric->name; metric++) {
		if (metric->help)
			begin_family(to, disks, metric->name, "histogram", metric->help);
		for (size_t i = 0; i < json_length(disks.array); i++)
			put_histogram(to, disks, json_object_array_get_idx(disks.array, i), metric);
	}
}

static void put_cgroups(FILE *to, struct subjects disks)
{
	struct subjects cgroups = {"cgroup", json_object_new_array()};

	for (size_t i = 0; cgroups.array && i < json_length(disks.array); i++) {
		json_object *disk = json_object_array_get_idx(disks.array, i);
		json_object *own = json_at(disk, "/cgroups");

		for (size_t j = 0; j < json_length(own); j++) {
			json_object *cgroup = json_object_get(json_object_array_get_idx(own, j));

			json_put_text(cgroup, "disk", json_text_at(disk, "/id"));
			json_object_array_add(cgroups.array, cgroup);
		}
	}
	put_metrics(to, cgroups, cgroup_metrics);
	json_object_put(cgroups.array);
}

/* The label is the one that Ceph's own metrics have, so that the two can be joined. */
static void put_osds(FILE *to, struct subjects disks)
{
	begin_family(to, disks, "osd_info", "gauge", "1 for each Ceph OSD that uses the disk.");
	for (size_t i = 0; i < json_length(disks.array); i++) {
		json_object *disk = json_object_array_get_idx(disks.array, i);
		json_object *osds = json_at(disk, "/osds");

		for (size_t j = 0; j < json_length(osds); j++) {
			begin_sample(to, disks, "osd_info", disk);
			put_label(to, ",", "ceph_daemon",
				  json_object_get_string(json_object_array_get_idx(osds, j)));
			fputs("} 1\n", to);
		}
	}
}

static void put_attributes(FILE *to, struct subjects drives)
{
	begin_family(to, drives, "smart_value", "gauge",
		     "A SMART value, decoded, in the drive's own unit.");
	for (size_t i = 0; i < json_length(drives.array); i++) {
		json_object *drive = json_object_array_get_idx(drives.array, i);

		json_object_object_foreach (json_at(drive, "/attributes"), name, value) {
			begin_sample(to, drives, "smart_value", drive);
			put_label(to, ",", "attribute", name);
			fprintf(to, "} %.17g\n", json_object_get_double(value));
		}
	}
}

char *exposition_of(json_object *status)
{
	struct subjects disks = {"disk", json_at(status, "/devices")},
			drives = {"drive", json_at(status, "/drives")};
	char *text = NULL;
	size_t size;
	FILE *to = open_memstream(&text, &size);

	if (!to)
		return NULL;
	fprintf(to,
		"# HELP blkcast_build_info Always 1.\n# TYPE blkcast_build_info gauge\n"
		"blkcast_build_info{version=\"%s\",kernels=\"%s\"} 1\n"
		"# HELP blkcast_smart_blind 1 while SMART is wanted and drives cannot be listed or their history kept.\n"
		"# TYPE blkcast_smart_blind gauge\nblkcast_smart_blind %d\n"
		"# HELP blkcast_steering_blocked 1 while an md array or Ceph should be steered or restored, and cannot be.\n"
		"# TYPE blkcast_steering_blocked gauge\nblkcast_steering_blocked %d\n"
		"# HELP blkcast_log_dropped_lines_total Lines that could not be logged.\n"
		"# TYPE blkcast_log_dropped_lines_total counter\nblkcast_log_dropped_lines_total %" PRIu64
		"\n",
		json_text_at(status, "/version"), json_text_at(status, "/kernels"),
		json_at(status, "/smart_problem") != NULL,
		json_at(status, "/steer_problem") != NULL,
		json_object_get_uint64(json_at(status, "/log_dropped")));
	put_labels(to, disks, "info", INFO_HELP,
		   (const char *const[]){"/name", "/mounts", "/forecaster", "/drive", NULL});
	put_labels(to, (struct subjects){"disk", json_at(status, "/vanished")}, "vanished",
		   "1 for each disk that went while it was in use, and has not come back.",
		   (const char *const[]){"/name", "/mounts", "/why", NULL});
	put_labels(to, (struct subjects){"disk", json_at(status, "/pauses")}, "pause_info",
		   "1 for each pause, with its reason. One for the whole host has no disk.",
		   (const char *const[]){"/name", "/reason", NULL});
	put_osds(to, disks);
	put_metrics(to, disks, disk_metrics);
	put_histograms(to, disks);
	put_cgroups(to, disks);
	put_labels(to, drives, "info", INFO_HELP,
		   (const char *const[]){"/device", "/model", "/serial", NULL});
	put_metrics(to, drives, drive_metrics);
	put_attributes(to, drives);
	if (fclose(to) == 0)
		return text;
	free(text);
	return NULL;
}
