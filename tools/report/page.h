/* Writes an HTML page with SVG plots. It has no script, and fetches nothing. */
#ifndef TOOLS_REPORT_PAGE_H
#define TOOLS_REPORT_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

#define INK "#1f2933"
#define BLUE "#2563a8"
#define ORANGE "#d9730d"
#define RED "#c0262d"
#define GREY "#8a94a0"

void page_begin(FILE *page, const char *subject);
void page_end(FILE *page);

/* The one way that outside text gets onto a page. */
void page_text(FILE *page, const char *text);

/* <tag>, the text, escaped, and </tag>. */
PRINTF_LIKE(3) void page_element(FILE *page, const char *tag, const char *format, ...);

enum axis_kind {
	AXIS_NUMBER,
	AXIS_NS,     /* a duration */
	AXIS_LOG_NS, /* the same, on a log scale */
	AXIS_DAY,    /* since 1970 */
	AXIS_UNMARKED
};

struct axis {
	enum axis_kind kind;
	double low, high;
};

struct plot {
	FILE *page;
	double width, height; /* of the area inside the axes */
	struct axis x, y;
	double margin;	     /* on the left, for labels; 0 for the usual */
	double unmarked_top; /* pixels in which the y axis leaves room for other labels */
};

/* Opens a figure and draws its axes. What is drawn next is in pixels, from plot_x and plot_y. */
void plot_begin(struct plot *plot, const char *title);
void plot_end(const struct plot *plot, const char *caption);

/* Both keep to the plot. */
double plot_x(const struct plot *plot, double value);
double plot_y(const struct plot *plot, double value);

void plot_box(const struct plot *plot, double x, double y, double width, double height,
	      const char *colour, double opacity);
void plot_rule(const struct plot *plot, double x1, double y1, double x2, double y2,
	       const char *colour, bool dashed);
void plot_dot(const struct plot *plot, double x, double y, const char *colour);

/* `anchor` is start, middle or end. */
void plot_label(const struct plot *plot, double x, double y, const char *anchor, const char *colour,
		const char *text);

/* Through values, not pixels. It breaks where one is NaN. */
void plot_line(const struct plot *plot, const double *xs, const double *ys, size_t count,
	       const char *colour);

#endif
