#include "base/date.h"

#include <string.h>
#include <time.h>

#define FIRST_YEAR 1990

static bool parse_as(const char *text, const char *format, int64_t *time_s)
{
	struct tm parts = {0};
	const char *rest = strptime(text, format, &parts);

	if (rest && (*rest == ' ' || *rest == 'T')) {
		const char *after = strptime(rest + 1, "%H:%M:%S", &parts);

		rest = after ? after : strptime(rest + 1, "%H:%M", &parts);
		if (after && *rest == '.')
			rest += 1 + strspn(rest + 1, "0123456789");
		if (rest && *rest)
			rest = strptime(rest, "%z", &parts);
	}
	if (!rest || *rest || parts.tm_year < FIRST_YEAR - 1900)
		return false;
	int day = parts.tm_mday;
	long offset_s = parts.tm_gmtoff;
	*time_s = timegm(&parts) - offset_s;
	/* timegm has moved 30 February on into March. */
	return parts.tm_mday == day;
}

bool parse_date(const char *text, int64_t *time_s)
{
	static const char *const formats[] = {
		"%Y/%m/%d", "%Y.%m.%d", "%Y%m%d",   "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y",
		"%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y",
	};
	bool found = false;

	if (parse_as(text, "%Y-%m-%d", time_s))
		return true;
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		int64_t reading_s;

		if (!parse_as(text, formats[i], &reading_s))
			continue;
		if (found && reading_s != *time_s)
			return false;
		*time_s = reading_s;
		found = true;
	}
	return found;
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
