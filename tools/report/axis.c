#include "tools/report/axis.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/date.h"

#define DAY_S 86400

double axis_share(struct axis axis, double value)
{
	double share = axis.kind == AXIS_LOG_NS ? log(value / axis.low) / log(axis.high / axis.low)
						: (value - axis.low) / (axis.high - axis.low);

	return fmin(fmax(share, 0), 1);
}

static struct tm local_time(int64_t wall_ns)
{
	time_t time = wall_ns / NS_PER_S;
	struct tm parts = {0};

	localtime_r(&time, &parts);
	return parts;
}

struct quantity clock_text(int64_t wall_ns, const char *format)
{
	struct tm parts = local_time(wall_ns);
	struct quantity text = {""};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	strftime(text.text, sizeof(text.text), format, &parts);
#pragma GCC diagnostic pop
	return text;
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static double clock_step_ns(double least_ns)
{
	static const double steps_s[] = {15,   30,   60,   120,	  300,	 600,	900,
					 1800, 3600, 7200, 10800, 21600, 43200, DAY_S};

	if (least_ns <= 10e9)
		return round_step(least_ns);
	for (size_t i = 0; i < COUNT_OF(steps_s); i++)
		if (least_ns <= steps_s[i] * 1e9)
			return steps_s[i] * 1e9;
	return round_step(least_ns / (DAY_S * 1e9)) * DAY_S * 1e9;
}

/* Enough to tell one step of a second from the next. */
static int decimals_for(double step_ns)
{
	return (int)fmax(ceil(8.99 - log10(step_ns)), 0);
}

static struct quantity clock_tick(double value, double step_ns)
{
	/* A double holds such a time to a quarter of a microsecond, perhaps a little below it. */
	int64_t wall_ns = (int64_t)fmin(value, 9e18) + 500;
	int decimals = decimals_for(step_ns);
	struct tm parts = local_time(wall_ns);
	struct quantity text;

	/* After the clocks have changed, a midnight's tick is an hour out. */
	if (step_ns >= DAY_S * 1e9 || (step_ns >= 3600e9 && parts.tm_hour == 0))
		return clock_text(wall_ns + 7200 * NS_PER_S, "%b %-d");
	if (decimals == 0)
		return clock_text(wall_ns, step_ns >= 60e9 ? "%R" : "%T");
	snprintf(text.text, sizeof(text.text), "%s.%0*d",
		 clock_text(wall_ns, decimals > 2 ? ":%S" : "%T").text, decimals,
		 (int)((double)(wall_ns % NS_PER_S) / pow(10, 9 - decimals)));
	return text;
}

static struct quantity tick_text(enum axis_kind kind, double value, double step)
{
	struct quantity text;

	if (kind == AXIS_DAY)
		return format_date((int64_t)value * DAY_S);
	if (kind == AXIS_CLOCK)
		return clock_tick(value, step);
	if (kind == AXIS_ELAPSED)
		snprintf(text.text, sizeof(text.text), "%.*fs", decimals_for(step),
			 value / 1e9 + 0.0);
	else if (kind != AXIS_NUMBER && value > 0)
		return format_duration((int64_t)fmin(value, 9e18));
	else
		snprintf(text.text, sizeof(text.text), "%.*g", step >= 1e5 ? 3 : 7, value + 0.0);
	return text;
}

struct ticks axis_ticks(struct axis axis, double most)
{
	bool logarithmic = axis.kind == AXIS_LOG_NS, clock = axis.kind == AXIS_CLOCK;
	double shift =
		clock ? 1e9 * (double)local_time((int64_t)fmin(axis.low, 9e18)).tm_gmtoff : 0;
	double low = logarithmic ? log10(axis.low) : axis.low + shift,
	       high = logarithmic ? log10(axis.high) : axis.high + shift;
	double least = (high - low) / most;
	double step = clock		      ? clock_step_ns(least)
		      : logarithmic	      ? fmax(round(least), 1)
		      : axis.kind == AXIS_DAY ? fmax(round_step(least), 1)
					      : round_step(least);
	struct ticks ticks = {0};

	while (axis.kind != AXIS_UNMARKED && ticks.count < MOST_TICKS) {
		double at = (ceil(low / step) + (double)ticks.count) * step;
		double value = logarithmic ? pow(10, at) : at - shift;

		if (!(at <= high + step * 1e-6))
			break;
		ticks.values[ticks.count] = value;
		ticks.texts[ticks.count++] = tick_text(axis.kind, value, step);
	}
	return ticks;
}
