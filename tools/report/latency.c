#include <inttypes.h>
#include <stdlib.h>

#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"
#include "model/latency/train/evaluate.h"
#include "tools/report/heat.h"
#include "tools/report/sections.h"
#include "tools/second_disk_text.h"

#define CURVE_POINTS 200
#define STRIP 14
#define ZOOM_IOS 1500

static void draw_cdf(FILE *page, const struct latency_report *report, struct threshold_curve curve)
{
	double xs[CURVE_POINTS], ys[CURVE_POINTS],
		threshold_ns = (double)report->model->threshold.typical_ns;
	int64_t p99_ns = curve.sorted_ns[(curve.count - 1) * 99 / 100];
	double reach_ns = 1.15 * fmax((double)p99_ns, threshold_ns);
	struct plot plot = {page, 400, 230, {AXIS_NS, 0, reach_ns}, {AXIS_NUMBER, 0, 1}};
	char label[64];

	for (size_t i = 0, below = 0; i < CURVE_POINTS; i++) {
		xs[i] = reach_ns * (double)i / (CURVE_POINTS - 1);
		while (below < curve.count && (double)curve.sorted_ns[below] <= xs[i])
			below++;
		ys[i] = (double)below / (double)curve.count;
	}
	plot_begin(&plot, "Latency CDF of the commonest kind of I/O");
	plot_line(&plot, xs, ys, CURVE_POINTS, BLUE);
	double from_ns = fmax((double)curve.touch_ns - curve.touch_share / curve.slope_per_ns, 0);
	double to_ns = fmin((double)curve.touch_ns + (1 - curve.touch_share) / curve.slope_per_ns,
			    reach_ns);
	plot_rule(&plot, plot_x(&plot, from_ns),
		  plot_y(&plot, curve.touch_share +
					(from_ns - (double)curve.touch_ns) * curve.slope_per_ns),
		  plot_x(&plot, to_ns),
		  plot_y(&plot,
			 curve.touch_share + (to_ns - (double)curve.touch_ns) * curve.slope_per_ns),
		  ORANGE, false);
	plot_dot(&plot, plot_x(&plot, (double)curve.touch_ns), plot_y(&plot, curve.touch_share),
		 ORANGE);
	double x = plot_x(&plot, threshold_ns);
	plot_rule(&plot, x, 0, x, plot.height, RED, true);
	snprintf(label, sizeof(label), "slow over %s", format_duration((int64_t)threshold_ns).text);
	plot_label(&plot, x + (x < plot.width / 2 ? 6 : -6), plot.height - 14,
		   x < plot.width / 2 ? "start" : "end", RED, label);
	plot_end(
		&plot,
		report->given || report->method.kind != THRESHOLD_TANGENT
			? "The orange line is the 50 degree tangent. The threshold was set otherwise."
			: "The orange line is the 50 degree tangent. Slow begins where it touches, but never under twice the median plus 10 us.");
}

static void draw_scores(FILE *page, const struct evaluations *evaluations)
{
	struct plot plot = {page, 330, 230, {AXIS_NUMBER, 0, 1}, {AXIS_UNMARKED, 0, 1}, 120};
	double each = plot.height / (double)evaluations->count;

	plot_begin(&plot, "Precision and recall, beside the rules");
	for (size_t i = 0; i < evaluations->count; i++) {
		const struct confusion *verdicts = &evaluations->results[i].verdicts;
		const double shares[] = {confusion_precision(verdicts), confusion_recall(verdicts)};

		plot_label(&plot, -6, each * ((double)i + 0.5), "end", INK, evaluations->names[i]);
		for (size_t bar = 0; bar < 2; bar++) {
			double y = each * ((double)i + 0.5) + 13 * ((double)bar - 1);
			char label[16] = "no alarm";

			if (!isnan(shares[bar]))
				snprintf(label, sizeof(label), "%.2f", shares[bar]);
			plot_box(&plot, 0, y, plot_x(&plot, shares[bar]), 12, bar ? ORANGE : BLUE,
				 1);
			plot_label(&plot, plot_x(&plot, shares[bar]) + 4, y + 6, "start", INK,
				   label);
		}
	}
	plot_end(
		&plot,
		"Blue is precision: of the slow verdicts, those that were right. Orange is recall: of the I/Os that start a run, those that were warned of.");
}

static void put_table(FILE *page, const struct evaluations *evaluations)
{
	fputs("<table><tr><th>Forecaster<th>Average precision<th>At onsets<th>False positives</tr>\n",
	      page);
	for (size_t i = 0; i < evaluations->count; i++)
		fprintf(page, "<tr><td>%s<td>%.3f<td>%.3f<td>%" PRIu64 "</tr>\n",
			evaluations->names[i], evaluations->results[i].average_precision,
			evaluations->results[i].onset_precision,
			evaluations->results[i].verdicts.false_alarms);
	fputs("</table>\n", page);
}

struct verdicts {
	struct forecaster *forecaster;
	bool *slow; /* by row */
	int8_t *labels;
};

static void note_verdict(void *context, size_t index, const struct window *window, int64_t now_ns)
{
	struct verdicts *verdicts = context;

	verdicts->slow[index] =
		forecaster_ask(verdicts->forecaster, window, now_ns).verdict == VERDICT_SLOW;
}

/* Of each column's reads and writes. */
struct strips {
	float ios[HEAT_COLUMNS], warned[HEAT_COLUMNS], in_runs[HEAT_COLUMNS];
};

static void draw_strips(const struct plot *plot, const struct strips *strips)
{
	double wide = plot->width / HEAT_COLUMNS;

	for (size_t column = 0; column < HEAT_COLUMNS; column++) {
		double x = wide * (double)column,
		       warned = strips->warned[column] / strips->ios[column];

		if (warned > 0) {
			plot_box(plot, x, 0, wide, STRIP, ORANGE, fmax(sqrt(warned), 0.15));
			plot_box(plot, x, 2 * STRIP, wide, plot->height - 2 * STRIP, ORANGE,
				 0.2 * warned);
		}
		if (strips->in_runs[column] > 0)
			plot_box(plot, x, STRIP + 1, wide, STRIP - 1, RED,
				 fmax(sqrtf(strips->in_runs[column] / strips->ios[column]), 0.15));
	}
	plot_label(plot, -6, STRIP / 2.0, "end", ORANGE, "forecast");
	plot_label(plot, -6, 1.5 * STRIP, "end", RED, "slow run");
}

static void draw_heat(FILE *page, const struct latency_report *report,
		      const struct verdicts *verdicts, size_t first, size_t end, const char *title,
		      const char *caption)
{
	const struct io *ios = report->timeline.trace.ios;
	int64_t offset_ns = report->timeline.offset_ns;
	double threshold_ns = (double)report->model->threshold.typical_ns, low = threshold_ns / 2,
	       high = 2 * threshold_ns;
	struct strips strips = {0};
	struct heat heat = {0};

	for (size_t i = first; i < end; i++) {
		low = io_moves_data(&ios[i]) ? fmin(low, (double)ios[i].latency_ns + 1) : low;
		high = io_moves_data(&ios[i]) ? fmax(high, (double)ios[i].latency_ns) : high;
	}
	/* The room at the top is for the two strips. */
	struct plot plot = {page,
			    PLOT_FULL_WIDTH,
			    240,
			    {report->timeline.x.kind, (double)(ios[first].issue_ns + offset_ns),
			     (double)(ios[end - 1].issue_ns + offset_ns + NS_PER_MS)},
			    {AXIS_LOG_NS, low, high * pow(high / low, 0.2)},
			    PLOT_LANE_MARGIN,
			    2.5 * STRIP};
	plot_begin(&plot, title);
	for (size_t i = first; i < end; i++) {
		double issue = (double)(ios[i].issue_ns + offset_ns);
		size_t column = heat_column(&plot, issue);

		if (!io_moves_data(&ios[i]))
			continue;
		heat_add(&heat, &plot, issue, (double)ios[i].latency_ns, false);
		strips.ios[column]++;
		strips.warned[column] += verdicts->slow[i];
		strips.in_runs[column] += verdicts->labels[i] == LABEL_RUN;
	}
	draw_strips(&plot, &strips);
	heat_draw(&heat, &plot, BLUE);
	plot_rule(&plot, 0, plot_y(&plot, threshold_ns), plot.width, plot_y(&plot, threshold_ns),
		  RED, true);
	plot_end(&plot, caption);
}

static int draw_heats(FILE *page, const struct latency_report *report, struct error *err)
{
	const struct latency_model *model = report->model;
	size_t count = report->timeline.trace.count, run = report->first;
	struct verdicts verdicts = {
		forecaster_new(model, err), calloc(count, sizeof(bool)),
		label_trace(report->timeline.trace, &model->threshold, model->task.run_length)};
	int result = verdicts.forecaster && verdicts.slow && verdicts.labels
			     ? replay_each(report->timeline.trace, report->first,
					   model->task.delay_ns, note_verdict, &verdicts, err)
			     : fail_no_memory(err);

	if (result == 0) {
		draw_heat(
			page, report, &verdicts, report->first, count, "The part that was forecast",
			"Stronger blue is more I/Os. The strips show the share of them that had a slow verdict, and that started a slow run. The dashed line is the threshold.");
		while (run < count && verdicts.labels[run] != LABEL_RUN)
			run++;
	}
	if (result == 0 && run < count && count - report->first > (size_t)2 * ZOOM_IOS) {
		size_t first =
			run > report->first + ZOOM_IOS / 4 ? run - ZOOM_IOS / 4 : report->first;

		draw_heat(page, report, &verdicts, first,
			  first + ZOOM_IOS < count ? first + ZOOM_IOS : count,
			  "Close up, around the first slow run", NULL);
	}
	forecaster_free(verdicts.forecaster);
	free(verdicts.slow);
	free(verdicts.labels);
	return result;
}

static int put_second_disk(FILE *page, const struct latency_report *report, struct error *err)
{
	struct second_disk estimate;
	struct second_disk_text text;

	if (second_disk_estimate(&estimate, report->model, report->timeline.trace, report->first,
				 err) < 0)
		return -1;
	second_disk_describe(&text, &estimate, report->model, 1 - REPORT_TRAIN_SHARE);
	page_element(page, "h2", "Would a second disk help?");
	page_element(page, "p", "%s", text.lead);
	if (!text.row_count)
		return 0;
	fputs("<table class=\"lead\">", page);
	for (size_t row = 0; row < text.row_count; row++) {
		fputs("<tr>", page);
		for (size_t column = 0; column < SECOND_DISK_COLUMNS; column++)
			page_element(page, row ? "td" : "th", "%s", text.rows[row][column].text);
		fputs("</tr>\n", page);
	}
	fputs("</table>\n<ul class=\"notes\">\n", page);
	for (size_t i = 0; i < text.note_count; i++)
		page_element(page, "li", "%s", text.notes[i]);
	fputs("</ul>\n", page);
	return 0;
}

int report_latency(FILE *page, const struct latency_report *report, struct error *err)
{
	struct trace trace = report->timeline.trace;
	struct threshold_curve curve;
	struct evaluations evaluations;

	if (put_second_disk(page, report, err) < 0 ||
	    evaluate_beside_rules(&evaluations, report->model, trace, report->first, err) < 0 ||
	    threshold_curve_of(&curve, (struct trace){trace.ios, report->first}, err) < 0)
		return -1;
	const struct confusion *scored = &evaluations.results[0].verdicts;
	page_element(page, "h2", "Slow runs");
	page_element(
		page, "p",
		"%" PRIu64 " reads and writes over %s. The forecasts are of the last %" PRIu64
		", of which %.2f%% start a run of %zu slow ones."
		" Each verdict is %s old when it is used.",
		trace_summarise(trace).reads_and_writes,
		format_duration(trace.ios[trace.count - 1].issue_ns - trace.ios[0].issue_ns).text,
		confusion_total(scored),
		100 * (double)(scored->hits + scored->misses) /
			fmax((double)confusion_total(scored), 1),
		report->model->task.run_length, format_duration(report->model->task.delay_ns).text);
	if (report->no_net)
		page_element(page, "p", "The forecasts are the rule's, as no net was trained: %s.",
			     report->no_net);
	draw_cdf(page, report, curve);
	free(curve.sorted_ns);
	if (scored->hits + scored->misses)
		draw_scores(page, &evaluations);
	if (draw_heats(page, report, err) < 0)
		return -1;
	if (scored->hits + scored->misses)
		put_table(page, &evaluations);
	return 0;
}
