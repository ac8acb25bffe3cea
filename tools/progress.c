#include "tools/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define CLEAR_LINE "\r\033[K"
#define TERMINAL_GAP_NS (100 * NS_PER_MS)
#define FIRST_LINE_NS (500 * NS_PER_MS)
#define LONGEST_GAP_NS (60 * NS_PER_S)

struct progress progress_begin_in_lines(void)
{
	return (struct progress){.next_ns = clock_now_ns() + FIRST_LINE_NS,
				 .gap_ns = FIRST_LINE_NS};
}

struct progress progress_begin(void)
{
	if (isatty(STDERR_FILENO))
		return (struct progress){.gap_ns = TERMINAL_GAP_NS, .in_place = true};
	return progress_begin_in_lines();
}

void progress_show(struct progress *progress, const char *format, ...)
{
	int64_t now_ns = clock_now_ns();
	char text[200];
	va_list args;

	if (now_ns < progress->next_ns)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, progress->in_place ? CLEAR_LINE "blkcast: %s" : "blkcast: %s\n", text);
	progress->line_open = progress->in_place;
	if (!progress->in_place && progress->gap_ns < LONGEST_GAP_NS)
		progress->gap_ns *= 2;
	progress->next_ns = now_ns + progress->gap_ns;
}

void progress_end(struct progress *progress)
{
	if (progress->line_open)
		fputs(CLEAR_LINE, stderr);
	progress->line_open = false;
}
