#include "base/date.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define FIRST_YEAR 1990

static bool parse_as(const char *text, const char *format, bool local, int64_t *time_s)
{
	struct tm parts = {.tm_isdst = -1};
	const char *rest = strptime(text, format, &parts);

	if (rest && (*rest == ' ' || *rest == 'T')) {
		const char *after = strptime(rest + 1, "%H:%M:%S", &parts);

		rest = after ? after : strptime(rest + 1, "%H:%M", &parts);
		if (after && *rest == '.')
			rest += 1 + strspn(rest + 1, "0123456789");
		if (rest && *rest) {
			rest = strcmp(rest, " UTC") == 0 ? "" : strptime(rest, "%z", &parts);
			local = false;
		}
	}
	if (!rest || *rest || parts.tm_year < FIRST_YEAR - 1900)
		return false;
	int day = parts.tm_mday;
	long offset_s = parts.tm_gmtoff;
	*time_s = local ? mktime(&parts) : timegm(&parts) - offset_s;
	/* timegm has moved 30 February on into March. */
	return parts.tm_mday == day;
}

static bool parse_any(const char *text, bool local, int64_t *time_s)
{
	static const char *const formats[] = {
		"%Y/%m/%d", "%Y.%m.%d", "%Y%m%d",   "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y",
		"%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y",
	};
	bool found = false;

	if (parse_as(text, "%Y-%m-%d", local, time_s))
		return true;
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		int64_t reading_s;

		if (!parse_as(text, formats[i], local, &reading_s))
			continue;
		if (found && reading_s != *time_s)
			return false;
		*time_s = reading_s;
		found = true;
	}
	return found;
}

bool parse_date(const char *text, int64_t *time_s)
{
	return parse_any(text, false, time_s);
}

/* `clock` is a time of day, on the local day that many before the present one. */
static bool parse_on_day(const char *clock, time_t now, int days_ago, int64_t *time_s)
{
	struct tm day;
	char text[64];

	localtime_r(&now, &day);
	day.tm_mday -= days_ago;
	timegm(&day);
	size_t length = strftime(text, sizeof(text), "%F ", &day);
	return strlen(clock) < sizeof(text) - length &&
	       snprintf(text + length, sizeof(text) - length, "%s", clock) > 0 &&
	       parse_as(text, "%Y-%m-%d", true, time_s);
}

static bool parse_ago(const char *text, int64_t *ago_ns)
{
	const char *ago = strstr(text, " ago");
	char span[32];

	*ago_ns = 0;
	if (strcasecmp(text, "now") == 0)
		return true;
	text += *text == '-';
	int length = (int)(ago && !ago[4] ? (size_t)(ago - text) : strnlen(text, sizeof(span)));
	return snprintf(span, sizeof(span), "%.*s", length, text) < (int)sizeof(span) &&
	       parse_duration(span, ago_ns);
}

bool parse_moment(const char *text, double now_s, double *time_s)
{
	time_t now = (time_t)now_s;
	int64_t ago_ns, whole_s = 0;
	bool parsed;

	if (parse_ago(text, &ago_ns)) {
		*time_s = now_s - (double)ago_ns / NS_PER_S;
		return true;
	}
	if (strcasecmp(text, "today") == 0 || strcasecmp(text, "yesterday") == 0)
		parsed = parse_on_day("00:00", now, strcasecmp(text, "today") != 0, &whole_s);
	else if (parse_on_day(text, now, 0, &whole_s))
		parsed = whole_s <= now || parse_on_day(text, now, 1, &whole_s);
	else
		parsed = parse_any(text, true, &whole_s);
	*time_s = (double)whole_s;
	return parsed;
}

struct timestamp format_timestamp(int64_t time_ns)
{
	struct timestamp out;
	time_t time = time_ns / NS_PER_S;
	struct tm utc;

	size_t length = strftime(out.text, sizeof(out.text), "%FT%T", gmtime_r(&time, &utc));
	snprintf(out.text + length, sizeof(out.text) - length, ".%03dZ",
		 (int)(time_ns < 0 ? 0 : time_ns % NS_PER_S / NS_PER_MS));
	return out;
}

struct quantity format_date(int64_t time_s)
{
	struct quantity out = {"?"};
	time_t time = time_s;
	struct tm parts;

	if (gmtime_r(&time, &parts))
		strftime(out.text, sizeof(out.text), "%F", &parts);
	return out;
}
