/*
 * Lines and tables that fit any terminal. What does not fit is left out, a whole column or a whole
 * word at a time, and "..." marks a shortened text.
 */
#ifndef TOOLS_TOP_TEXT_H
#define TOOLS_TOP_TEXT_H

#include <curses.h>
#include <stddef.h>

#include "base/error.h"

/* No word of ours is as long. A longer one is someone's name, of which a part is better than none.
 */
#define LONGEST_WORD 24

#define MOST_COLUMNS 20

enum { PAIR_BAD = 1, PAIR_DOUBTFUL };

struct cell {
	char text[384];
	attr_t style;
};

PRINTF_LIKE(1) struct cell cell_of(const char *format, ...);

/* Coloured if it is a word for something that needs attention. */
struct cell cell_of_word(const char *word);

/* At most three digits and a unit; "-" for NaN. */
struct cell cell_of_count(double value);
struct cell cell_of_time(double ns);

/* `lead` in its style, and then the rest. */
void put_line(int line, struct cell lead, struct cell rest);

struct column {
	const char *heading;
	int rank;  /* columns get room in this order, from 0 */
	int least; /* its width is no less, so that it stays still as the figures change */
	bool left;
	int enough; /* if not 0, it may be shortened, and is no wider until all others have room */
};

struct text_table {
	const struct column *columns;
	size_t column_count;

	/* `width` is 0 while it is being measured. */
	struct cell (*cell)(const void *context, size_t row, size_t column, int width);
	const void *context;
};

/* The heading at `line`, and under it the rows from `first` to before `end`. */
void put_table(int line, struct text_table table, size_t first, size_t end);

#endif
