/* Errors as values: a failing function returns -1 or NULL and says why in a struct error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct error {
	char text[640];
};

/* Replaces the message. Name the thing, the cause and, where there is one, the way out. */
PRINTF_LIKE(2) void error_format(struct error *err, const char *format, ...);

/* Puts "place: " before the message, for a caller that knows where the failure was. */
PRINTF_LIKE(2) void error_prefix(struct error *err, const char *format, ...);

/* The same two as expressions whose value is -1, for `return fail(...)`. The format may use %m. */
#define fail(err, ...) (error_format(err, __VA_ARGS__), -1)
#define fail_at(err, ...) (error_prefix(err, __VA_ARGS__), -1)
#define fail_no_memory(err) fail(err, "out of memory")

#endif
