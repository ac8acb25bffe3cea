/* Writes an HTML page that has no script and fetches nothing, for any width, light or dark. */
#ifndef TOOLS_REPORT_PAGE_H
#define TOOLS_REPORT_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

void page_begin(FILE *page, const char *subject);
void page_end(FILE *page);

/* The one way that outside text gets onto a page. */
void page_text(FILE *page, const char *text);
PRINTF_LIKE(2) void page_format(FILE *page, const char *format, ...);

/* <tag>, the text, escaped, and </tag>. Attributes may follow the tag's name. */
PRINTF_LIKE(3) void page_element(FILE *page, const char *tag, const char *format, ...);

/* A cell of a table of class `cards`, which on a narrow screen has its heading beside it. */
void page_cell(FILE *page, const char *heading, const char *text);

/* Opens a <details>, which the caller closes. */
PRINTF_LIKE(2) void page_fold(FILE *page, const char *format, ...);

/* For the end of a noun. */
static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

#endif
