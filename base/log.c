#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static void (*diverted)(const char *line);

void log_divert(void (*sink)(const char *line))
{
	diverted = sink;
}

void log_sanitise(char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < ' ' || *text == '\x7f')
			*text = '?';
}

void log_line(const char *format, ...)
{
	char text[1024], line[LOG_LINE_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	log_sanitise(text);
	snprintf(line, sizeof(line), "blkcast: %s\n", text);
	if (diverted)
		diverted(line);
	else
		fputs(line, stderr);
}
