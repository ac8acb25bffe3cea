#include "tools/smart/learning.h"

void scoreboard_print(const struct scoreboard *board, FILE *to)
{
	fprintf(to, "%-10s%-51s%-18s%s\n", "", "% CAUGHT, AT FALSE ALARMS OF", "AT 1%: POINTS",
		"A WEEK  MEDIAN");
	fprintf(to, "%-10s%-17s%-17s%-17s%-18s%s\n", "METHOD", "0.1%", "0.5%", "1%",
		"OVER THE RULE", " AHEAD    LEAD");
	for (const struct scoreboard_row *row = board->rows; row < board->rows + board->count;
	     row++) {
		const struct catch_report *report = &row->report;

		fprintf(to, "%-10s", row->name);
		for (const struct estimate *caught = report->caught;
		     caught < report->caught + CATCH_LEVELS; caught++)
			fprintf(to, "%5.1f (%3.0f-%3.0f)  ", 100 * caught->value, 100 * caught->low,
				100 * caught->high);
		fprintf(to, "%+5.1f (%+3.0f %+3.0f)    %5.1f", 100 * report->over_rule.value,
			100 * report->over_rule.low, 100 * report->over_rule.high,
			100 * report->week_ahead);
		if (isnan(report->median_lead_days))
			fputs("       -\n", to);
		else
			fprintf(to, "  %4.0f d\n", report->median_lead_days);
	}
	fputs("In brackets: 95% intervals, from resampling the drives.\n", to);
	if (board->has_alarm)
		fprintf(to,
			"The model is %s. Its own alarm catches %.1f%%, with %.2f%% false alarms.\n",
			board->chosen.text, 100 * board->alarm.caught,
			100 * board->alarm.false_alarms);
	else if (board->count > 2)
		fprintf(to,
			"auto chose for each fold on the others. On all the drives it chooses %s.\n",
			board->chosen.text);
}

static void put_estimate(json_object *object, const char *key, struct estimate estimate)
{
	json_object *interval = json_object_new_object();
	char name[48];

	json_put_figure(object, key, estimate.value);
	json_put_figure(interval, "low", estimate.low);
	json_put_figure(interval, "high", estimate.high);
	snprintf(name, sizeof(name), "%s_interval", key);
	json_object_object_add(object, name, interval);
}

json_object *scoreboard_json(const struct scoreboard *board)
{
	static const char *const keys[CATCH_LEVELS] = {"caught_at_0.1pct", "caught_at_0.5pct",
						       "caught_at_1pct"};
	json_object *all = json_object_new_object(), *rows = json_object_new_object();

	for (const struct scoreboard_row *row = board->rows; row < board->rows + board->count;
	     row++) {
		json_object *object = json_object_new_object();

		for (size_t level = 0; level < CATCH_LEVELS; level++)
			put_estimate(object, keys[level], row->report.caught[level]);
		put_estimate(object, "over_rule_at_1pct", row->report.over_rule);
		json_put_figure(object, "caught_week_ahead_at_1pct", row->report.week_ahead);
		json_put_figure(object, "median_lead_days", row->report.median_lead_days);
		json_object_object_add(rows, row->name, object);
	}
	json_object_object_add(all, "methods", rows);
	json_put_text(all, "chosen", board->chosen.text);
	if (board->has_alarm) {
		json_put_figure(all, "alarm_caught", board->alarm.caught);
		json_put_figure(all, "alarm_false", board->alarm.false_alarms);
	}
	return all;
}
