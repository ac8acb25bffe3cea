#include <string.h>

#include "model/failure/media.h"
#include "model/failure/methods/siadfp.h"
#include "tools/report/sections.h"

#define MOST_PLOTS 6
#define MOST_ROWS 1024

static const char *label_of(const char *name, enum drive_kind kind)
{
	const struct media_counter *counter = media_counter_named(name, kind);

	if (kind == DRIVE_HARD_DISK && strcmp(name, "smart_188_raw") == 0)
		return "command timeouts";
	return counter ? counter->label : strcmp(name, "smart_194_raw") == 0 ? "temperature" : name;
}

static void add_column(struct columns *columns, const char *name, const struct reading *now)
{
	for (size_t i = 0; i < columns->count; i++)
		if (strcmp(columns->names[i], name) == 0)
			return;
	if (columns->count < MOST_PLOTS && !isnan(reading_get(now, name)))
		snprintf(columns->names[columns->count++], READING_NAME_BYTES, "%s", name);
}

/* Bad media first, then what the model relies on, then wear and heat. */
static struct columns columns_to_plot(const struct reading *now, const struct failure_model *model)
{
	static const char *const others[] = {"available_spare", "percentage_used", "temperature",
					     "smart_194_raw"};
	struct columns columns = {0};

	for (const struct media_counter *counter = media_counters; counter->name; counter++)
		if (media_counter_applies(counter, now->kind))
			add_column(&columns, counter->name, now);
	for (size_t i = 0; model && i < model->key_column_count; i++)
		add_column(&columns, model->columns.names[model->key_columns[i]], now);
	for (size_t i = 0; i < COUNT_OF(others); i++)
		add_column(&columns, others[i], now);
	return columns;
}

static void draw_history(FILE *page, const struct series *series, size_t column, const char *title,
			 double today)
{
	double xs[MOST_ROWS], ys[MOST_ROWS], low = NAN, high = NAN;
	size_t count = series->rows < MOST_ROWS ? series->rows : MOST_ROWS,
	       first = series->rows - count;

	if (count == 0)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct cell *cell = series_cell(series, (ptrdiff_t)(first + i), column);

		xs[i] = today + series->dates[first + i].day;
		ys[i] = cell->reported ? cell->value : NAN;
		low = fmin(low, ys[i]);
		high = fmax(high, ys[i]);
	}
	struct plot plot = {
		page, 240, 95, {AXIS_DAY, xs[0], today}, {AXIS_NUMBER, low, fmax(high, low + 2)}};
	plot_begin(&plot, title);
	for (size_t i = 0; i < count; i++)
		if (series_cell(series, (ptrdiff_t)(first + i), column)->change_point)
			plot_rule(&plot, plot_x(&plot, xs[i]), 0, plot_x(&plot, xs[i]), plot.height,
				  ORANGE, true);
	plot_line(&plot, xs, ys, count, BLUE);
	plot_end(&plot, NULL);
}

static void draw_attention(FILE *page, const struct siadfp_map *map,
			   const struct failure_model *model, bool own, double today)
{
	struct plot plot = {page,
			    600,
			    18 * (double)map->count,
			    {AXIS_DAY, today + 0.5 - (double)map->days, today + 0.5},
			    {AXIS_UNMARKED, 0, 1},
			    240};
	double wide = plot.width / (double)map->days;
	float most = 0;

	for (size_t i = 0; i < map->days * map->count; i++)
		most = fmaxf(most, map->weights[i]);
	plot_begin(&plot, "SiaDFP's attention");
	for (size_t track = 0; track < map->count; track++) {
		char label[2 * READING_NAME_BYTES];

		snprintf(label, sizeof(label), "%s%s",
			 label_of(model->columns.names[map->tracks[track].column], model->kind),
			 map->tracks[track].is_change ? ", daily change" : "");
		plot_label(&plot, -6, 18 * (double)track + 9, "end", INK, label);
		for (size_t day = 0; day < map->days; day++) {
			plot_box(&plot, wide * (double)day, 18 * (double)track, wide - 1, 17, BLUE,
				 map->weights[day * map->count + track] / most);
			if (map->track_days[day * map->count + track].change_point > 0)
				plot_dot(&plot, wide * ((double)day + 0.5),
					 18 * (double)track + 8.5, ORANGE);
		}
	}
	plot_rule(&plot, plot.width / 2, 0, plot.width / 2, plot.height, INK, true);
	plot_end(
		&plot,
		own ? "A stronger colour is more weight, within each half of the window. Dots are change points."
		    : "A stronger colour is more weight, within each half of the window. Dots are change points. The map explains SiaDFP's own second opinion, and not this drive's risk.");
}

int report_drive(FILE *page, const struct reading *readings, size_t count,
		 struct failure_model *model, struct failure_model *explainer)
{
	const struct reading *now = &readings[count - 1];
	struct columns columns = columns_to_plot(now, model);
	double today = floor((double)now->time_s / SECONDS_A_DAY);
	struct series series;
	struct siadfp_map map;

	if (risk_series(&series, &columns, readings, count) < 0)
		return -1;
	for (size_t c = 0; c < columns.count; c++)
		draw_history(page, &series, c, label_of(columns.names[c], now->kind), today);
	series_free(&series);

	struct failure_model *chosen =
		failure_model_learner(model, &method_siadfp) ? model : explainer;
	if (!chosen || chosen->kind != now->kind)
		return 0;
	if (risk_series(&series, &chosen->columns, readings, count) < 0)
		return -1;
	if (failure_model_can_score(chosen, &series, series.rows - 1) &&
	    siadfp_attention(failure_model_learner(chosen, &method_siadfp), &series, &map))
		draw_attention(page, &map, chosen, chosen == model, today);
	series_free(&series);
	return 0;
}
