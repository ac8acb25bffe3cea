#include "tools/smart/learning.h"

void comparison_print(const struct method_comparison *comparison, FILE *to)
{
	fprintf(to, "%-10s%-51s%-18s%s\n", "", "% CAUGHT, AT FALSE ALARMS OF", "AT 1%: POINTS",
		"A WEEK  MEDIAN");
	fprintf(to, "%-10s%-17s%-17s%-17s%-18s%s\n", "METHOD", "0.1%", "0.5%", "1%",
		"OVER THE RULE", " AHEAD    LEAD");
	for (const struct comparison_row *row = comparison->rows;
	     row < comparison->rows + comparison->count; row++) {
		const struct detection_report *report = &row->report;

		fprintf(to, "%-10s", row->name);
		for (const struct estimate *detected = report->detected;
		     detected < report->detected + FALSE_ALARM_LEVELS; detected++)
			fprintf(to, "%5.1f (%3.0f-%3.0f)  ", 100 * detected->value,
				100 * detected->low, 100 * detected->high);
		fprintf(to, "%+5.1f (%+3.0f %+3.0f)    %5.1f", 100 * report->over_rule.value,
			100 * report->over_rule.low, 100 * report->over_rule.high,
			100 * report->week_ahead);
		if (isnan(report->median_lead_days))
			fputs("       -\n", to);
		else
			fprintf(to, "  %4.0f d\n", report->median_lead_days);
	}
	fputs("In brackets: 95% intervals, from resampling the drives.\n", to);
	if (comparison->has_alarm)
		fprintf(to,
			"The model is %s. Its own alarm catches %.1f%%, with %.2f%% false alarms.\n",
			comparison->chosen.text, 100 * comparison->alarm.detected,
			100 * comparison->alarm.false_alarms);
	else if (comparison->count > 2)
		fprintf(to,
			"For each fold, auto chose its blend on the other folds. On all the drives it chooses %s.\n",
			comparison->chosen.text);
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

json_object *comparison_json(const struct method_comparison *comparison)
{
	static const char *const keys[FALSE_ALARM_LEVELS] = {"caught_at_0.1pct", "caught_at_0.5pct",
							     "caught_at_1pct"};
	json_object *all = json_object_new_object(), *rows = json_object_new_object();

	for (const struct comparison_row *row = comparison->rows;
	     row < comparison->rows + comparison->count; row++) {
		json_object *object = json_object_new_object();

		for (size_t level = 0; level < FALSE_ALARM_LEVELS; level++)
			put_estimate(object, keys[level], row->report.detected[level]);
		put_estimate(object, "over_rule_at_1pct", row->report.over_rule);
		json_put_figure(object, "caught_week_ahead_at_1pct", row->report.week_ahead);
		json_put_figure(object, "median_lead_days", row->report.median_lead_days);
		json_object_object_add(rows, row->name, object);
	}
	json_object_object_add(all, "methods", rows);
	json_put_text(all, "chosen", comparison->chosen.text);
	if (comparison->has_alarm) {
		json_put_figure(all, "alarm_caught", comparison->alarm.detected);
		json_put_figure(all, "alarm_false", comparison->alarm.false_alarms);
	}
	return all;
}
