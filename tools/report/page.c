#include "tools/report/page.h"

#include <math.h>
#include <stdarg.h>

#include "base/date.h"

#define USUAL_MARGIN 64
#define PIXELS_A_TICK_X 110
#define PIXELS_A_TICK_Y 45

void page_text(FILE *page, const char *text)
{
	for (; *text; text++)
		if (*text == '<' || *text == '>' || *text == '&' || *text == '"' || *text == '\'')
			fprintf(page, "&#%d;", *text);
		else
			fputc((unsigned char)*text < ' ' ? '?' : *text, page);
}

void page_element(FILE *page, const char *tag, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(page, "<%s>", tag);
	page_text(page, text);
	fprintf(page, "</%s>\n", tag);
}

void page_begin(FILE *page, const char *subject)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	      "<style>\n"
	      "body{font:15px/1.45 sans-serif;color:" INK
	      ";background:#fff;max-width:1080px;margin:24px auto;padding:0 16px}\n"
	      "h1{font-size:24px;overflow-wrap:anywhere}h2{font-size:19px;margin-top:32px}h3{font-size:16px;margin:28px 0 4px}\n"
	      "figure{display:inline-block;vertical-align:top;margin:8px 8px 8px 0;max-width:100%}\n"
	      "figcaption,footer,.notes{font-size:13px;color:#52606d}footer{margin-top:32px}\n"
	      ".notes{padding-left:18px}.lead :is(th,td):not(:first-child){text-align:right;padding-left:20px}\n"
	      "svg{max-width:100%;height:auto;font:12px sans-serif}\n"
	      "table{border-collapse:collapse}th,td{padding:3px 14px 3px 0;text-align:left;vertical-align:top;border-bottom:1px solid #e1e5ea}\n"
	      "td:not(:last-child){white-space:nowrap}.failing{color:" RED
	      ";font-weight:bold}.warning{color:#a85400;font-weight:bold}\n"
	      "</style>\n",
	      page);
	page_element(page, "title", "blkcast: %s", subject);
	fputs("</head><body>\n", page);
	page_element(page, "h1", "blkcast: %s", subject);
}

void page_end(FILE *page)
{
	fputs("<footer>Made by blkcast " BLKCAST_VERSION ".</footer></body></html>\n", page);
}

static double share_along(struct axis axis, double value)
{
	double share = axis.kind == AXIS_LOG_NS ? log(value / axis.low) / log(axis.high / axis.low)
						: (value - axis.low) / (axis.high - axis.low);

	return fmin(fmax(share, 0), 1);
}

double plot_x(const struct plot *plot, double value)
{
	return plot->width * share_along(plot->x, value);
}

double plot_y(const struct plot *plot, double value)
{
	return plot->height * (1 - share_along(plot->y, value));
}

void plot_box(const struct plot *plot, double x, double y, double width, double height,
	      const char *colour, double opacity)
{
	fprintf(plot->page,
		"<rect x=\"%.4g\" y=\"%.4g\" width=\"%.4g\" height=\"%.4g\" fill=\"%s\" opacity=\"%.2g\"/>\n",
		x, y, width, height, colour, opacity);
}

void plot_rule(const struct plot *plot, double x1, double y1, double x2, double y2,
	       const char *colour, bool dashed)
{
	fprintf(plot->page, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"%s/>\n", x1, y1, x2, y2,
		colour, dashed ? " stroke-dasharray=\"5 3\"" : "");
}

void plot_dot(const struct plot *plot, double x, double y, const char *colour)
{
	fprintf(plot->page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3.5\" fill=\"%s\"/>\n", x, y,
		colour);
}

void plot_label(const struct plot *plot, double x, double y, const char *anchor, const char *colour,
		const char *text)
{
	fprintf(plot->page, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">", x, y + 4,
		anchor, colour);
	page_text(plot->page, text);
	fputs("</text>\n", plot->page);
}

void plot_line(const struct plot *plot, const double *xs, const double *ys, size_t count,
	       const char *colour)
{
	fprintf(plot->page,
		"<path fill=\"none\" stroke=\"%s\" stroke-width=\"2\" stroke-linecap=\"round\" d=\"",
		colour);
	for (size_t i = 0; i < count; i++) {
		bool starts = i == 0 || isnan(ys[i - 1]);

		if (!isnan(ys[i]))
			fprintf(plot->page, "%c%.1f %.1f%s", starts ? 'M' : 'L',
				plot_x(plot, xs[i]), plot_y(plot, ys[i]), starts ? "h0" : "");
	}
	fputs("\"/>\n", plot->page);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static struct quantity tick_text(struct axis axis, double value, double step)
{
	struct quantity text;

	if (axis.kind == AXIS_DAY)
		return format_date((int64_t)value * 86400);
	if (axis.kind != AXIS_NUMBER && value > 0)
		return format_duration((int64_t)fmin(value, 9e18));
	snprintf(text.text, sizeof(text.text), "%.*g", step >= 1e5 ? 3 : 7, value + 0.0);
	return text;
}

static void draw_ticks(const struct plot *plot, struct axis axis, bool across)
{
	bool logarithmic = axis.kind == AXIS_LOG_NS;
	double low = logarithmic ? log10(axis.low) : axis.low,
	       high = logarithmic ? log10(axis.high) : axis.high;
	double step = round_step((high - low) / (across ? plot->width / PIXELS_A_TICK_X
							: plot->height / PIXELS_A_TICK_Y));

	step = logarithmic || axis.kind == AXIS_DAY ? fmax(step, 1) : step;
	for (int i = 0; axis.kind != AXIS_UNMARKED && i < 20 &&
			(ceil(low / step) + i) * step <= high * (1 + 1e-9);
	     i++) {
		double at = (ceil(low / step) + i) * step, value = logarithmic ? pow(10, at) : at;
		double x = plot_x(plot, value), y = plot_y(plot, value);

		if (!across && plot->unmarked_top > 0 && y < plot->unmarked_top)
			continue;
		plot_rule(plot, across ? x : 0, across ? 0 : y, across ? x : plot->width,
			  across ? plot->height : y, "#e1e5ea", false);
		plot_label(plot, across ? x : -6, across ? plot->height + 12 : y,
			   across ? "middle" : "end", "#52606d", tick_text(axis, value, step).text);
	}
}

void plot_begin(struct plot *plot, const char *title)
{
	double margin = plot->margin > 0 ? plot->margin : USUAL_MARGIN,
	       width = plot->width + margin + 36;

	if (!(plot->x.high > plot->x.low))
		plot->x.high = plot->x.low + 1 + fabs(plot->x.low) * 1e-6;
	if (!(plot->y.high > plot->y.low))
		plot->y.high = plot->y.low + 1 + fabs(plot->y.low) * 1e-6;
	fprintf(plot->page,
		"<figure style=\"width:%.0fpx\"><svg role=\"img\" width=\"%.0f\" viewBox=\"%.0f -30 %.0f %.0f\">",
		width, width, -margin, width, plot->height + 54);
	page_element(plot->page, "title", "%s", title);
	fputs("<g font-weight=\"bold\" font-size=\"13\">", plot->page);
	plot_label(plot, 0, -18, "start", INK, title);
	fputs("</g>", plot->page);
	draw_ticks(plot, plot->x, true);
	draw_ticks(plot, plot->y, false);
	plot_rule(plot, 0, plot->height, plot->width, plot->height, GREY, false);
}

void plot_end(const struct plot *plot, const char *caption)
{
	fputs("</svg>", plot->page);
	if (caption)
		page_element(plot->page, "figcaption", "%s", caption);
	fputs("</figure>\n", plot->page);
}
