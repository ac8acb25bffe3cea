#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "model/peers/replay.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast peers",
	"FILE...",
	"Finds the disks that stay slower than the other disks of their host, allowing for load, as\n"
	"the agent would have. Each FILE is CSV, perhaps compressed, with a row for each disk and\n"
	"interval, in any order:\n\n"
	"  time,host,disk,bytes_per_s,latency_ns\n\n"
	"time is in seconds since 1970, or is a date and time. latency_ns is the interval's mean.\n"
	"A host's disks are taken to be alike, unless a column named model says which are. The\n"
	"columns ios_per_s and read_share, if given, keep unlike workloads from being compared.\n\n"
	"Prints host,disk,time,ratio for each disk that it flags: when it was first flagged, from\n"
	"the rows up to then, and its latency over its peers' at that time. That takes at least 90\n"
	"minutes of I/O, and two peers.",
	1,
	OPTIONS_MAX_LIST,
	"a FILE",
};

/* A name that a spreadsheet would run as a formula gets an apostrophe before it. */
static void print_name(const char *name)
{
	char text[FLEET_MAX_NAME_BYTES + 2];

	snprintf(text, sizeof(text), "%s%s", strchr("=+-@", *name) ? "'" : "", name);
	log_sanitise(text);
	if (strpbrk(text, ",\""))
		csv_fwrite(stdout, text, strlen(text));
	else
		fputs(text, stdout);
	putchar(',');
}

/* The usual reasons why a whole file yields nothing. */
static void describe_rows(const struct fleet_history *history)
{
	uint32_t first_s = UINT32_MAX, last_s = 0;
	size_t timed = 0;

	for (size_t i = 0; i < history->row_count; i++) {
		const struct fleet_row *row = &history->rows[i];

		first_s = row->time_s < first_s ? row->time_s : first_s;
		last_s = row->time_s > last_s ? row->time_s : last_s;
		timed += row->sample.latency_ns > 0 && row->sample.bytes_per_s > 0;
	}
	log_line(
		"%zu of the %zu rows have both bytes_per_s and latency_ns, and their times span %" PRIu32
		" seconds",
		timed, history->row_count, last_s - first_s);
}

/* So that a disk which could not have been flagged is not taken to be well. */
static void summarise(const struct fleet_history *history, const struct fleet_finding *findings)
{
	size_t flagged = 0, volumes = 0, never = 0, briefly = 0;

	for (size_t i = 0; i < history->disk_count; i++) {
		flagged += findings[i].flagged;
		if (history->disks[i]->is_volume)
			volumes++;
		else if (!findings[i].compared_s)
			never++;
		else if ((double)findings[i].compared_s < PEERS_DEFAULTS.evidence_s)
			briefly++;
	}
	log_line("flagged %zu of the %zu disks that could be judged", flagged,
		 history->disk_count - volumes - never - briefly);
	if (volumes + never + briefly == history->disk_count)
		describe_rows(history);
	if (volumes)
		log_line("not judged: %zu whose model is a cloud, virtual or RAID volume", volumes);
	if (never)
		log_line(
			"not judged: %zu that never had %d KiB/s of I/O and %d peers under a like load, for a step of %" PRId64
			" s",
			never, PEERS_LEAST_BYTES_PER_S / 1024, PEERS_FEWEST, PEERS_STEP_S);
	if (briefly)
		log_line("not judged: %zu that could be compared with peers for under %.0f minutes",
			 briefly, PEERS_DEFAULTS.evidence_s / 60);
}

static int report(const struct fleet_history *history, struct error *err)
{
	struct fleet_finding *findings = fleet_replay(history, &PEERS_DEFAULTS, err);

	if (!findings)
		return -1;
	puts("host,disk,time,ratio");
	for (size_t i = 0; i < history->disk_count; i++) {
		if (!findings[i].flagged)
			continue;
		print_name(history->disks[i]->host);
		print_name(history->disks[i]->name);
		printf("%" PRId64 ",%.2f\n", findings[i].time_s, findings[i].ratio);
	}
	fflush(stdout);
	summarise(history, findings);
	free(findings);
	return 0;
}

int command_peers(int argc, char **argv)
{
	struct fleet_history history = {0};
	struct text_list files;
	struct error err;
	int result = 0;
	int status = options_parse(&usage, (const struct option_row[]){{0}}, argc, argv, &files);

	if (status != OPTIONS_PARSED)
		return status;
	for (int i = 0; result == 0 && i < files.count; i++)
		result = fleet_history_read(&history, files.items[i], &err);
	if (result == 0 && !history.row_count)
		result = fail(&err, "%s: there are no rows under the header", files.items[0]);
	if (result == 0)
		result = fleet_history_sort(&history, &err) < 0 ? -1 : report(&history, &err);
	fleet_history_free(&history);
	return command_exit(result, &err);
}
