#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *err, const char *format, ...)
{
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	errno = saved;
}

void error_prefix(struct error *err, const char *format, ...)
{
	const struct error cause = *err;
	struct error place;
	va_list args;

	va_start(args, format);
	vsnprintf(place.text, sizeof(place.text), format, args);
	va_end(args);
	error_format(err, "%s: %s", place.text, cause.text);
}
