/*
 * Scores the judgement among peers on labelled drives, beside plain medians. Each method is also
 * cross-validated: every host is scored with the settings that did best on all the other hosts.
 */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/table.h"
#include "base/units.h"
#include "bench/peers/medians.h"

#define LEAST_FOUND_SHARE (27.0 / 29)
#define MOST_FALSE 1
#define MOST_CANDIDATES 64
#define ROWS_AN_HOUR 240 /* the medians' windows are for a row every 15 s */
#define ROW "%-42s %8s %8s %8s %8s %8s\n"

static const double margins[] = {1.05, 1.1, 1.2}, scatters[] = {0.5, 0.75, 1, 1.25, 1.5, 2},
		    evidence_hours[] = {1, 1.5, 2};
static const double thresholds[] = {1.1, 1.15, 1.2, 1.25, 1.3, 1.4, 1.5, 2};
static const size_t window_hours[] = {1, 2, 3, 4, 6, 9};

struct bench {
	struct fleet_history history;
	bool *slow;
	size_t labelled, slow_count;
	size_t *first_row; /* of each disk's host */
	json_object *results;
};

/* One setting of a method: the hours of rows that it took to flag each disk, or NaN. */
struct candidates {
	double *hours[MOST_CANDIDATES];
	size_t count;
};

struct score {
	size_t found, false_flags;
	double total_hours;
};

static void *or_exit(void *memory)
{
	if (!memory) {
		log_line("out of memory");
		exit(EXIT_FAILURE);
	}
	return memory;
}

static int take_label(void *context, const char *const *cells, struct error *err)
{
	struct bench *bench = context;
	uint64_t slow;

	if (!parse_count(cells[2], 1, &slow))
		return fail(err, "slow is \"%.40s\", expected 0 or 1", cells[2]);
	for (size_t i = 0; i < bench->history.disk_count; i++) {
		const struct fleet_disk *disk = bench->history.disks[i];

		if (strcmp(disk->host, cells[0]) != 0 || strcmp(disk->name, cells[1]) != 0)
			continue;
		bench->slow[i] = slow;
		bench->slow_count += slow;
		bench->labelled++;
	}
	return 0;
}

static int load(struct bench *bench, const char *path, const char *labels_path, struct error *err)
{
	static const struct table_column columns[] = {
		{"host", true}, {"disk", true}, {"slow", true}};
	struct fleet_history *history = &bench->history;

	if (fleet_history_read(history, path, err) < 0 || fleet_history_sort(history, err) < 0)
		return -1;
	bench->slow = or_exit(calloc(history->disk_count + 1, sizeof(*bench->slow)));
	bench->first_row = or_exit(calloc(history->disk_count + 1, sizeof(*bench->first_row)));
	for (size_t i = history->row_count; i-- > 0;)
		bench->first_row[history->disks[history->rows[i].disk]->group] = i;
	if (table_read(labels_path, columns, COUNT_OF(columns), take_label, bench, err) < 0)
		return -1;
	if (bench->labelled != history->disk_count || !bench->slow_count)
		return fail(err, "%s: expected one label for each of the %zu disks, and a slow one",
			    labels_path, history->disk_count);
	return 0;
}

/* The time that its host's rows cover until then, which leaves out the gaps between days. */
static double hours_until(const struct bench *bench, uint32_t group, int64_t time_s)
{
	const struct fleet_row *row = bench->history.rows + bench->first_row[group];
	int64_t covered_s = 0;

	for (; row->time_s < time_s; row++)
		if (row[1].time_s - row->time_s <= PEERS_STEP_S)
			covered_s += row[1].time_s - row->time_s;
	return (double)covered_s / 3600;
}

/* Frees the findings. */
static double *hours_to_flag(const struct bench *bench, struct fleet_finding *findings)
{
	double *hours = or_exit(calloc(bench->history.disk_count, sizeof(*hours)));

	or_exit(findings);
	for (size_t i = 0; i < bench->history.disk_count; i++)
		hours[i] = findings[i].flagged ? hours_until(bench, bench->history.disks[i]->group,
							     findings[i].time_s)
					       : NAN;
	free(findings);
	return hours;
}

static struct score score_without(const struct bench *bench, const double *hours, uint32_t group)
{
	struct score score = {0};

	for (size_t i = 0; i < bench->history.disk_count; i++) {
		if (bench->history.disks[i]->group == group || isnan(hours[i]))
			continue;
		score.found += bench->slow[i];
		score.false_flags += !bench->slow[i];
		score.total_hours += bench->slow[i] ? hours[i] : 0;
	}
	return score;
}

/* The fewest drives missed or falsely flagged, and then the least time to flag. */
static bool is_better(struct score a, struct score b)
{
	size_t left = a.found + b.false_flags, right = b.found + a.false_flags;

	return left != right ? left > right
			     : a.total_hours * (double)b.found < b.total_hours * (double)a.found;
}

/* Frees the candidates. */
static double *cross_validate(const struct bench *bench, struct candidates *candidates)
{
	const struct fleet_history *history = &bench->history;
	double *hours = or_exit(calloc(history->disk_count, sizeof(*hours)));
	size_t best = 0;

	for (size_t i = 0; i < history->disk_count; i++) {
		uint32_t group = history->disks[i]->group;

		if (i == 0 || group != history->disks[i - 1]->group) {
			best = 0;
			for (size_t c = 1; c < candidates->count; c++)
				if (is_better(score_without(bench, candidates->hours[c], group),
					      score_without(bench, candidates->hours[best], group)))
					best = c;
		}
		hours[i] = candidates->hours[best][i];
	}
	while (candidates->count)
		free(candidates->hours[--candidates->count]);
	return hours;
}

static int compare_doubles(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* Frees the hours. The times are over the slow drives that were found. */
static struct score print_row(struct bench *bench, const char *key, const char *name, double *hours)
{
	static const char *const keys[] = {"least_hours", "median_hours", "most_hours"};
	struct score score = score_without(bench, hours, UINT32_MAX);
	json_object *result = json_object_new_object();
	struct quantity cells[5];
	size_t count = 0;

	for (size_t i = 0; i < bench->history.disk_count; i++)
		if (bench->slow[i] && !isnan(hours[i]))
			hours[count++] = hours[i];
	qsort(hours, count, sizeof(*hours), compare_doubles);
	snprintf(cells[0].text, sizeof(cells[0].text), "%zu", score.found);
	snprintf(cells[1].text, sizeof(cells[1].text), "%zu", score.false_flags);
	json_put_count(result, "found", score.found);
	json_put_count(result, "false", score.false_flags);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		double figure = count ? hours[(count - 1) * i / 2] : NAN;

		snprintf(cells[2 + i].text, sizeof(cells[0].text), count ? "%.1f" : "-", figure);
		json_put_figure(result, keys[i], figure);
	}
	printf(ROW, name, cells[0].text, cells[1].text, cells[2].text, cells[3].text,
	       cells[4].text);
	json_object_object_add(bench->results, key, result);
	free(hours);
	return score;
}

static double *by_peers(const struct bench *bench, struct peers_settings settings)
{
	struct error err;

	return hours_to_flag(bench, fleet_replay(&bench->history, &settings, &err));
}

/* Returns the cross-validated score. */
static struct score score_peers(struct bench *bench)
{
	struct candidates candidates = {0};

	for (size_t m = 0; m < COUNT_OF(margins); m++)
		for (size_t s = 0; s < COUNT_OF(scatters); s++)
			for (size_t e = 0; e < COUNT_OF(evidence_hours); e++)
				candidates.hours[candidates.count++] = by_peers(
					bench, (struct peers_settings){margins[m], scatters[s],
								       3600 * evidence_hours[e]});
	print_row(bench, "defaults", "blkcast, as shipped", by_peers(bench, PEERS_DEFAULTS));
	return print_row(bench, "cross_validated", "blkcast, cross-validated",
			 cross_validate(bench, &candidates));
}

static void score_medians(struct bench *bench)
{
	static const struct {
		const char *key, *name;
		size_t hours;
		double threshold;
	} plain[] = {
		{"median_1h", "median of 1 hour over 1.5", 1, 1.5},
		{"median_3h", "median of 3 hours over 1.2", 3, 1.2},
		{"median_6h", "median of 6 hours over 1.2", 6, 1.2},
	};
	const struct fleet_history *history = &bench->history;
	float *ratios = or_exit(ratios_to_host_median(history));
	struct candidates candidates = {0};

	for (size_t w = 0; w < COUNT_OF(window_hours); w++)
		for (size_t t = 0; t < COUNT_OF(thresholds); t++)
			candidates.hours[candidates.count++] =
				hours_to_flag(bench, flag_by_median(history, ratios,
								    window_hours[w] * ROWS_AN_HOUR,
								    thresholds[t]));
	print_row(bench, "median_cross_validated", "median, cross-validated",
		  cross_validate(bench, &candidates));
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		print_row(bench, plain[i].key, plain[i].name,
			  hours_to_flag(bench, flag_by_median(history, ratios,
							      plain[i].hours * ROWS_AN_HOUR,
							      plain[i].threshold)));
	free(ratios);
}

static int compare_methods(struct bench *bench, struct error *err)
{
	const struct fleet_history *history = &bench->history;

	printf("%zu slow drives and %zu healthy, on %u hosts. Times are hours of data until a slow drive was flagged.\n\n",
	       bench->slow_count, history->disk_count - bench->slow_count,
	       history->disks[history->disk_count - 1]->group + 1);
	printf(ROW, "METHOD", "FOUND", "FALSE", "LEAST", "MEDIAN", "MOST");
	json_put_count(bench->results, "slow", bench->slow_count);
	json_put_count(bench->results, "healthy", history->disk_count - bench->slow_count);
	struct score score = score_peers(bench);
	score_medians(bench);
	puts(json_object_to_json_string(bench->results));
	if ((double)score.found / (double)bench->slow_count < LEAST_FOUND_SHARE ||
	    score.false_flags > MOST_FALSE)
		return fail(err, "cross-validated, it must find %.0f%% with at most %d false",
			    100 * LEAST_FOUND_SHARE, MOST_FALSE);
	return 0;
}

int main(int argc, char **argv)
{
	struct error err;

	if (argc != 3) {
		fputs("usage: bench/run peers [HISTORY LABELS]\n", stderr);
		return 2;
	}
	struct bench bench = {.results = json_object_new_object()};
	int result = load(&bench, argv[1], argv[2], &err) < 0 ? -1 : compare_methods(&bench, &err);

	if (result < 0)
		log_line("%s", err.text);
	json_object_put(bench.results);
	fleet_history_free(&bench.history);
	free(bench.slow);
	free(bench.first_row);
	return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
