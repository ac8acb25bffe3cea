#include "tools/top/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/units.h"

#define MARK L"..."
#define MARK_WIDTH 3
#define LEAST_OF_A_NAME 8

struct cell cell_of(const char *format, ...)
{
	struct cell cell = {.style = A_NORMAL};
	va_list args;

	va_start(args, format);
	vsnprintf(cell.text, sizeof(cell.text), format, args);
	va_end(args);
	return cell;
}

struct cell cell_of_word(const char *word)
{
	static const struct {
		const char *word;
		int pair;
	} colours[] = {{"slow", PAIR_BAD},	    {"sick", PAIR_BAD},
		       {"failing", PAIR_BAD},	    {"stalled", PAIR_BAD},
		       {"warning", PAIR_DOUBTFUL},  {"unproven", PAIR_DOUBTFUL},
		       {"at_limit", PAIR_DOUBTFUL}, {"paused", PAIR_DOUBTFUL},
		       {"steered", PAIR_DOUBTFUL}};
	struct cell cell = cell_of("%s", word);

	for (size_t i = 0; i < COUNT_OF(colours); i++)
		if (strcmp(word, colours[i].word) == 0)
			cell.style = A_BOLD | COLOR_PAIR(colours[i].pair);
	return cell;
}

/* Each unit is a thousand of the one before. */
static struct cell brief(double value, const char *const *units)
{
	for (; value >= 999.5 && units[1]; units++)
		value /= 1000;
	return isnan(value)
		       ? cell_of("-")
		       : cell_of("%.*f%s", value < 9.95 && value != floor(value), value, *units);
}

struct cell cell_of_count(double value)
{
	return brief(value, (const char *const[]){"", "k", "M", "G", "T", NULL});
}

struct cell cell_of_time(double ns)
{
	return brief(ns / 1000, (const char *const[]){"us", "ms", "s", NULL});
}

struct letters {
	wchar_t at[2 * sizeof(struct cell) + MARK_WIDTH + 1];
	size_t count;
};

/* What this terminal cannot print becomes a question mark. */
static void append(struct letters *letters, const char *text)
{
	while (*text) {
		wchar_t letter;
		size_t bytes = mbrtowc(&letter, text, strlen(text), &(mbstate_t){0});
		bool valid = bytes <= MB_CUR_MAX;

		letters->at[letters->count++] = valid && wcwidth(letter) >= 0 ? letter : L'?';
		text += valid ? bytes : 1;
	}
	letters->at[letters->count] = L'\0';
}

static struct letters letters_of(const char *text)
{
	struct letters letters = {0};

	append(&letters, text);
	return letters;
}

static int width_of(const char *text)
{
	struct letters letters = letters_of(text);

	return wcswidth(letters.at, letters.count);
}

static void shorten(struct letters *letters, int width)
{
	wchar_t *at = letters->at;
	size_t end = 0;

	if (wcswidth(at, letters->count) <= width)
		return;
	for (int used = MARK_WIDTH; (used += wcwidth(at[end])) <= width;)
		end++;
	size_t word = end;
	while (word && at[word - 1] != L' ')
		word--;
	if (end - word < LEAST_OF_A_NAME || wcscspn(at + word, L" ") <= LONGEST_WORD)
		end = word;
	wcscpy(at + end, width >= MARK_WIDTH ? MARK : L"");
	letters->count = wcslen(at);
}

/* The last column stays empty, as curses would go on from it to the next line. */
static int screen_width(void)
{
	return COLS - 1;
}

void put_line(int line, struct cell lead, struct cell rest)
{
	struct letters letters = letters_of(lead.text);
	size_t styled = letters.count;

	if (move(line, 0) != OK)
		return;
	append(&letters, rest.text);
	shorten(&letters, screen_width());
	for (size_t i = 0; i < letters.count; i++) {
		attrset((int)(i < styled ? lead.style : rest.style));
		addnwstr(&letters.at[i], 1);
	}
	attrset(A_NORMAL);
}

static int lesser(int a, int b)
{
	return a < b ? a : b;
}

static int greater(int a, int b)
{
	return a > b ? a : b;
}

static int wanted_width(struct text_table table, size_t column, size_t first, size_t end)
{
	int width = greater(table.columns[column].least, width_of(table.columns[column].heading));

	for (size_t row = first; row < end; row++)
		width = greater(width, width_of(table.cell(table.context, row, column, 0).text));
	return width;
}

/* A column that is left out gets 0. Each has a space after it, but the last needs none. */
static void fit_columns(struct text_table table, size_t first, size_t end, int widths[MOST_COLUMNS])
{
	int wanted[MOST_COLUMNS] = {0}, room = screen_width() + 1;

	for (int rank = 0; rank < MOST_COLUMNS; rank++) {
		for (size_t i = 0; i < table.column_count; i++) {
			const struct column *column = &table.columns[i];

			if (column->rank != rank)
				continue;
			int width = wanted[i] = wanted_width(table, i, first, end);
			if (column->enough)
				width = greater(lesser(lesser(width, column->enough), room - 1),
						greater(column->least, width_of(column->heading)));
			widths[i] = width < room ? width : 0;
			room -= widths[i] ? width + 1 : 0;
		}
	}
	for (size_t i = table.column_count; i-- > 0;) {
		int more = widths[i] ? lesser(wanted[i] - widths[i], room) : 0;

		widths[i] += more;
		room -= more;
	}
}

static void put_cell(int line, int x, struct cell cell, int width, bool left)
{
	struct letters letters = letters_of(cell.text);

	shorten(&letters, width);
	attrset((int)cell.style);
	mvaddwstr(line, left ? x : x + width - wcswidth(letters.at, letters.count), letters.at);
	attrset(A_NORMAL);
}

void put_table(int line, struct text_table table, size_t first, size_t end)
{
	int widths[MOST_COLUMNS] = {0}, x = 0;

	fit_columns(table, first, end, widths);
	mvhline(line, 0, ' ' | A_REVERSE, screen_width());
	for (size_t i = 0; i < table.column_count; i++) {
		struct cell heading = cell_of("%s", table.columns[i].heading);

		if (!widths[i])
			continue;
		heading.style = A_REVERSE;
		put_cell(line, x, heading, widths[i], table.columns[i].left);
		for (size_t row = first; row < end; row++)
			put_cell(line + 1 + (int)(row - first), x,
				 table.cell(table.context, row, i, widths[i]), widths[i],
				 table.columns[i].left);
		x += widths[i] + 1;
	}
}
