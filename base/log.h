/* Messages for people, on standard error. */
#ifndef BASE_LOG_H
#define BASE_LOG_H

#include "base/error.h"

/* Writes "blkcast: message" as one line. It may block, so the tracer thread never calls it. */
PRINTF_LIKE(1) void log_line(const char *format, ...);

/*
 * Replaces control characters with '?', so that outside text (a serial number, a path, a cell of a
 * damaged file) can neither forge a log line nor drive a terminal.
 */
void log_sanitise(char *text);

#endif
