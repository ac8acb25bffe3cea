/* Messages for people, on standard error. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

#define LOG_LINE_BYTES 1040 /* at most, with the line's end and the string's */

/* Writes "blkcast: message" as one line. It may block, so the tracer thread never calls it. */
PRINTF_LIKE(1) void log_line(const char *format, ...);

/* Hands each whole line to `sink` instead. Call it before starting any thread. */
void log_divert(void (*sink)(const char *line));

/*
 * Replaces control characters with '?', so that outside text (a serial number, a path, a cell of a
 * damaged file) can neither forge a log line nor drive a terminal.
 */
void log_sanitise(char *text);

#endif
