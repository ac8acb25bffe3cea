#include "tools/report/plot.h"

#include <math.h>

#define USUAL_MARGIN 64
#define WIDEST_MARGIN 160
#define RIGHT_MARGIN 40
#define LABELS_BELOW 24
#define PIXELS_A_TICK_X 110
#define PIXELS_A_TICK_Y 36
#define NARROWEST 220 /* what a phone leaves of a plot's width */
#define WIDEST_TICK 76

double plot_x(const struct plot *plot, double value)
{
	return plot->width * axis_share(plot->x, value);
}

double plot_y(const struct plot *plot, double value)
{
	return plot->height * (1 - axis_share(plot->y, value));
}

static double percent(const struct plot *plot, double x)
{
	return 100 * x / plot->width;
}

void plot_box(const struct plot *plot, double x, double y, double width, double height,
	      const char *colour, double opacity)
{
	fprintf(plot->page,
		"<rect x=\"%.2f%%\" y=\"%.4g\" width=\"%.2f%%\" height=\"%.4g\" fill=\"%s\" opacity=\"%.2g\"/>\n",
		percent(plot, x), y, percent(plot, width), height, colour, opacity);
}

void plot_span(const struct plot *plot, double from, double to, double y, double height,
	       const char *colour, double opacity, const char *tip)
{
	double x = plot_x(plot, from);

	/* The stroke is what gives it a least width. */
	fprintf(plot->page,
		"<rect x=\"%.2f%%\" y=\"%.4g\" width=\"%.2f%%\" height=\"%.4g\" fill=\"%s\" stroke=\"%s\" stroke-width=\"2\" opacity=\"%.2g\">",
		percent(plot, x), y + 1, fmax(percent(plot, plot_x(plot, to) - x), 0.1),
		fmax(height - 2, 1), colour, colour, opacity);
	if (tip)
		page_element(plot->page, "title", "%s", tip);
	fputs("</rect>\n", plot->page);
}

void plot_rule(const struct plot *plot, double x1, double y1, double x2, double y2,
	       const char *colour, bool dashed)
{
	fprintf(plot->page,
		"<line x1=\"%.2f%%\" y1=\"%.1f\" x2=\"%.2f%%\" y2=\"%.1f\" stroke=\"%s\"%s/>\n",
		percent(plot, x1), y1, percent(plot, x2), y2, colour,
		dashed ? " stroke-dasharray=\"5 3\"" : "");
}

void plot_dot(const struct plot *plot, double x, double y, const char *colour)
{
	fprintf(plot->page, "<circle cx=\"%.2f%%\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"/>\n",
		percent(plot, x), y, colour);
}

void plot_label(const struct plot *plot, double x, double y, const char *anchor, const char *colour,
		const char *text)
{
	/* The margin does not shrink with the plot. */
	fprintf(plot->page, "<text x=\"%.2f%s\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">",
		x < 0 ? x : percent(plot, x), x < 0 ? "" : "%", y + 4, anchor, colour);
	page_text(plot->page, text);
	fputs("</text>\n", plot->page);
}

void plot_grid_begin(const struct plot *plot, double columns, double rows)
{
	fprintf(plot->page, "<svg viewBox=\"0 0 %g %g\" preserveAspectRatio=\"none\">", columns,
		rows);
}

void plot_grid_end(const struct plot *plot)
{
	fputs("</svg>\n", plot->page);
}

void plot_line(const struct plot *plot, const double *xs, const double *ys, size_t count,
	       const char *colour)
{
	plot_grid_begin(plot, plot->width, plot->height);
	fprintf(plot->page,
		"<path stroke=\"%s\" stroke-width=\"2\" stroke-linecap=\"round\" vector-effect=\"non-scaling-stroke\" d=\"",
		colour);
	for (size_t i = 0; i < count; i++) {
		bool starts = i == 0 || isnan(ys[i - 1]);

		if (!isnan(ys[i]))
			fprintf(plot->page, "%c%.1f %.1f%s", starts ? 'M' : 'L',
				plot_x(plot, xs[i]), plot_y(plot, ys[i]), starts ? "h0" : "");
	}
	fputs("\"/>", plot->page);
	plot_grid_end(plot);
}

static void draw_x_ticks(const struct plot *plot)
{
	struct ticks ticks = axis_ticks(plot->x, plot->width / PIXELS_A_TICK_X);
	double last_kept = -INFINITY;

	for (size_t i = 0; i < ticks.count; i++) {
		double x = plot_x(plot, ticks.values[i]);
		bool kept = (x - last_kept) * fmin(NARROWEST / plot->width, 1) >= WIDEST_TICK;

		plot_rule(plot, x, 0, x, plot->height, "var(--rule)", false);
		if (plot->unlabelled_x)
			continue;
		last_kept = kept ? x : last_kept;
		fputs(kept ? "<g>" : "<g class=\"wide\">", plot->page);
		plot_label(plot, x, plot->height + 12, "middle", SOFT, ticks.texts[i].text);
		fputs("</g>", plot->page);
	}
}

static void draw_y_ticks(const struct plot *plot)
{
	struct ticks ticks = axis_ticks(plot->y, plot->height / PIXELS_A_TICK_Y);

	for (size_t i = 0; i < ticks.count; i++) {
		double y = plot_y(plot, ticks.values[i]);

		if (plot->unmarked_top > 0 && y < plot->unmarked_top)
			continue;
		plot_rule(plot, 0, y, plot->width, y, "var(--rule)", false);
		plot_label(plot, -6, y, "end", SOFT, ticks.texts[i].text);
	}
}

void plot_begin(struct plot *plot, const char *title)
{
	double margin = plot->margin > 0 ? plot->margin
			: plot->lane	 ? PLOT_LANE_MARGIN
					 : USUAL_MARGIN;

	if (!(plot->x.high > plot->x.low))
		plot->x.high = plot->x.low + 1 + fabs(plot->x.low) * 1e-12;
	if (!(plot->y.high > plot->y.low))
		plot->y.high = plot->y.low + 1 + fabs(plot->y.low) * 1e-6;
	/* With wide labels, a phone has no room left for the plot, so it scrolls. */
	bool scrolls = margin > WIDEST_MARGIN;
	fprintf(plot->page, "<figure%s style=\"width:%.0fpx\">",
		plot->lane ? " class=\"lane\""
		: scrolls  ? " class=\"scrolls\""
			   : "",
		plot->width + margin + RIGHT_MARGIN);
	if (*title) {
		fprintf(plot->page, "<div style=\"margin-left:min(%.0fpx,24%%)\">", margin);
		page_element(plot->page, "strong", "%s", title);
		if (plot->aside)
			page_element(plot->page, "span", "%s", plot->aside);
		fputs("</div>", plot->page);
	}
	fprintf(plot->page,
		"<svg class=\"plot\" role=\"img\" height=\"%.0f\" style=\"width:calc(100%% - %.0fpx);margin:0 0 %dpx %.0fpx\" aria-label=\"",
		plot->height, margin + RIGHT_MARGIN, plot->unlabelled_x ? 4 : LABELS_BELOW, margin);
	page_text(plot->page, title);
	fputs("\">\n", plot->page);
	draw_x_ticks(plot);
	draw_y_ticks(plot);
	plot_rule(plot, 0, plot->height, plot->width, plot->height, GREY, false);
}

void plot_end(const struct plot *plot, const char *caption)
{
	fputs("</svg>", plot->page);
	if (caption)
		page_element(plot->page, "figcaption", "%s", caption);
	fputs("</figure>\n", plot->page);
}
