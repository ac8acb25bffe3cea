/*
 * SVG plots for a page. On a narrow screen a plot gets narrower, and its text and height stay as
 * they are, so pixels across are those of its full width.
 */
#ifndef TOOLS_REPORT_PLOT_H
#define TOOLS_REPORT_PLOT_H

#include "tools/report/axis.h"
#include "tools/report/page.h"

#define INK "var(--ink)"
#define SOFT "var(--soft)"
#define GREY "var(--grey)"
#define BLUE "var(--blue)"
#define ORANGE "var(--orange)"
#define RED "var(--red)"
#define GREEN "var(--green)"
#define PURPLE "var(--purple)"

#define PLOT_FULL_WIDTH 960
#define PLOT_LANE_MARGIN 76

struct plot {
	FILE *page;
	double width, height; /* of the area inside the axes */
	struct axis x, y;
	double margin;	     /* on the left, for labels; 0 for the usual */
	double unmarked_top; /* pixels in which the y axis leaves room for other labels */
	const char *aside;   /* follows the title, in a lighter style; may be NULL */
	bool lane;	     /* it is one of a stack that share the x axis */
	bool unlabelled_x;   /* as another of the stack has the labels */
};

/* Opens a figure and draws its axes. What is drawn next is in pixels, from plot_x and plot_y. */
void plot_begin(struct plot *plot, const char *title);
void plot_end(const struct plot *plot, const char *caption);

/* Both keep to the plot. */
double plot_x(const struct plot *plot, double value);
double plot_y(const struct plot *plot, double value);

void plot_box(const struct plot *plot, double x, double y, double width, double height,
	      const char *colour, double opacity);

/* A box from one value of x to another, which stays visible however short. `tip` may be NULL. */
void plot_span(const struct plot *plot, double from, double to, double y, double height,
	       const char *colour, double opacity, const char *tip);

void plot_rule(const struct plot *plot, double x1, double y1, double x2, double y2,
	       const char *colour, bool dashed);
void plot_dot(const struct plot *plot, double x, double y, const char *colour);

/* `anchor` is start, middle or end. */
void plot_label(const struct plot *plot, double x, double y, const char *anchor, const char *colour,
		const char *text);

/* Through values, not pixels. It breaks where one is NaN. */
void plot_line(const struct plot *plot, const double *xs, const double *ys, size_t count,
	       const char *colour);

/* Between these two the caller writes shapes, on a grid that is stretched over the plot. */
void plot_grid_begin(const struct plot *plot, double columns, double rows);
void plot_grid_end(const struct plot *plot);

#endif
