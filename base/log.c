#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_sanitise(char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			*text = '?';
}

void log_line(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	log_sanitise(line);
	fprintf(stderr, "blkcast: %s\n", line);
}
