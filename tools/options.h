/* Command lines from tables, which also give the help text. */
#ifndef TOOLS_OPTIONS_H
#define TOOLS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define EXIT_USAGE 2
#define OPTIONS_PARSED (-1)
#define OPTIONS_MAX_LIST 1024
#define OPTIONS_NO_LIMIT INT32_MAX /* on operands, which are then read from `all` */

/* Each comment is the type that `value` points to. */
enum option_kind {
	OPTION_FLAG,	 /* bool */
	OPTION_TEXT,	 /* const char * */
	OPTION_LIST,	 /* struct text_list; the option may be repeated */
	OPTION_COUNT,	 /* uint64_t, from min to max */
	OPTION_SIZE,	 /* uint64_t, from min to max */
	OPTION_DURATION, /* int64_t, from min to max */
	OPTION_SHARE,	 /* double, from 0 to 1 */
};

struct text_list {
	char *items[OPTIONS_MAX_LIST + 1]; /* NULL after the last */
	int count;
	char **all; /* the operands where they lie in argv, however many there are */
};

struct option_row {
	const char *name, *argument, *help;
	enum option_kind kind;
	void *value;
	uint64_t min, max; /* a max of 0 is no limit */
	char letter;
};

struct usage_text {
	const char *command, *synopsis, *about;
	int min_operands, max_operands;
	const char *operand_names; /* for the complaint when too few are given */
};

/*
 * The table ends in a row with no name. Returns OPTIONS_PARSED, or else the status to exit with,
 * having printed the help or a complaint.
 */
int options_parse(const struct usage_text *usage, const struct option_row *table, int argc,
		  char **argv, struct text_list *operands);

/* Prints the complaint and where to find help. Returns EXIT_USAGE. */
PRINTF_LIKE(2) int options_complain(const struct usage_text *usage, const char *format, ...);

#endif
