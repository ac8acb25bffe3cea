#include "tools/report/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/report/heat.h"
#include "tools/report/stall_list.h"

#define OPS (IO_DISCARD + 1)
#define LEAST_SPAN_NS 1e6
#define LANE_HEIGHT 120
#define HEADROOM 0.16 /* of a lane, for the label of its slowest I/O */
#define NUMBER_PIXELS 36
#define NARROW_NUMBER_PIXELS 140
#define CAUSE_PIXELS 120

const char *op_colour(enum io_op op)
{
	return (const char *const[]){BLUE, ORANGE, PURPLE, GREEN}[op];
}

const char *op_noun(enum io_op op)
{
	return (const char *const[]){"reads", "writes", "flushes", "discards"}[op];
}

/* Of one whose completion was missed, nothing is known but its start. */
static bool is_timed(const struct io *io)
{
	return io->outcome != IO_LOST;
}

struct timeline timeline_of(struct trace trace)
{
	int64_t first_ns = trace.count ? trace.ios[0].issue_ns : 0;
	bool wall = trace.wall_ns || first_ns >= UNIX_TIME_FROM_NS;
	struct timeline timeline = {trace, wall, wall ? trace.wall_ns : -first_ns};
	double low = (double)(first_ns + timeline.offset_ns), high = low + LEAST_SPAN_NS;

	for (size_t i = 0; i < trace.count; i++) {
		const struct io *io = &trace.ios[i];
		double start = timeline_start(&timeline, io),
		       end = start + (is_timed(io) ? (double)io_time_ns(io) : 0);

		low = start < low ? start : low;
		high = end > high ? end : high;
	}
	timeline.x = (struct axis){wall ? AXIS_CLOCK : AXIS_ELAPSED, low, high};
	return timeline;
}

struct owner_label timeline_who(const struct timeline *timeline, const struct io *io)
{
	struct owner_source owners = trace_owners(timeline->trace);
	struct owner owner = owners.find(owners.context, io->owner);
	struct owner_unit unit = owner_unit(&owner);
	struct owner_label label = {"unknown"};

	if (owner.kind != OWNER_UNKNOWN && unit.text[0])
		snprintf(label.text, sizeof(label.text), "%s (%s)", unit.text, owner.name);
	else if (owner.kind != OWNER_UNKNOWN)
		snprintf(label.text, sizeof(label.text), "%s", owner.name);
	else if (io->pid || io->tid)
		snprintf(label.text, sizeof(label.text), "%s %" PRIu32,
			 io->pid ? "process" : "thread", io->pid ? io->pid : io->tid);
	return label;
}

double timeline_missing(const struct timeline *timeline, double *shares, size_t columns)
{
	const struct io *ios = timeline->trace.ios;
	double total = 0;

	memset(shares, 0, columns * sizeof(*shares));
	for (size_t i = 1; i < timeline->trace.count; i++) {
		if (!ios[i].lost)
			continue;
		double from = (double)columns *
			      axis_share(timeline->x,
					 (double)(ios[i - 1].issue_ns + timeline->offset_ns)),
		       to = (double)columns *
			    axis_share(timeline->x,
				       (double)(ios[i].issue_ns + timeline->offset_ns));
		for (size_t column = (size_t)from; column < columns && (double)column < to;
		     column++)
			shares[column] += fmin(to, (double)column + 1) - fmax(from, (double)column);
		total += to - from;
	}
	return total / (double)columns;
}

/* Or they would look like times in which the disk did nothing. */
static void shade_missing(const struct plot *plot, const double missing[HEAT_COLUMNS])
{
	plot_grid_begin(plot, HEAT_COLUMNS, 1);
	fputs("<path stroke=\"" GREY "\" opacity=\"0.25\" shape-rendering=\"crispEdges\" d=\"",
	      plot->page);
	for (size_t column = 0; column < HEAT_COLUMNS; column++)
		if (missing[column] > 0.99)
			fprintf(plot->page, "M%zu .5h1", column);
	fputs("\"/>", plot->page);
	plot_grid_end(plot);
}

void timeline_lane_begin(struct plot *plot, const struct timeline *timeline, const char *title)
{
	double from = NAN, to = NAN, pixel = (timeline->x.high - timeline->x.low) / PLOT_FULL_WIDTH;

	plot->width = PLOT_FULL_WIDTH;
	plot->x = timeline->x;
	plot->lane = true;
	plot_begin(plot, title);
	/* Stalls that would touch are one band, so that there can only be so many. */
	for (size_t i = 0; i <= json_length(timeline->stalls); i++) {
		json_object *stall = json_object_array_get_idx(timeline->stalls, i);

		if (stall && !stall_overlaps(stall, plot->x))
			continue;
		if (!isnan(from) && (!stall || stall_start(stall) > to + 4 * pixel)) {
			plot_span(plot, from, to, 0, plot->height, RED, 0.12, NULL);
			from = NAN;
		}
		from = fmin(from, stall_start(stall));
		to = fmax(to, stall_end(stall));
	}
}

/* Each listed stall gets its number, and then its cause, as far as there is room. */
static void draw_stall_numbers(FILE *page, const struct timeline *timeline)
{
	struct plot plot = {page,	  PLOT_FULL_WIDTH,     24, timeline->x, {AXIS_UNMARKED},
			    .lane = true, .unlabelled_x = true};
	json_object *listed = stalls_worst_in_order(timeline->stalls, STALLS_LISTED);
	double last = -INFINITY, last_narrow = -INFINITY;

	plot_begin(&plot, "");
	plot_label(&plot, -6, 14, "end", RED, "stalls");
	for (size_t i = 0; i < json_length(listed); i++) {
		json_object *stall = json_object_array_get_idx(listed, i),
			    *next = json_object_array_get_idx(listed, i + 1);
		double x = plot_x(&plot, stall_start(stall)),
		       room = (next ? plot_x(&plot, stall_start(next)) : plot.width + 30) - x;

		if (!stall_overlaps(stall, plot.x))
			continue;
		plot_span(&plot, stall_start(stall), stall_end(stall), 18, 6, RED, 1,
			  json_text_at(stall, "/explanation"));
		if (x - last < NUMBER_PIXELS)
			continue;
		bool narrow = x - last_narrow >= NARROW_NUMBER_PIXELS;
		last = x;
		last_narrow = narrow ? x : last_narrow;
		fprintf(page,
			"<text%s x=\"%.2f%%\" y=\"13\" fill=\"" RED
			"\" font-weight=\"bold\">#%zu<tspan class=\"wide\"> ",
			narrow ? "" : " class=\"wide\"", 100 * x / plot.width, i + 1);
		page_text(page, room >= CAUSE_PIXELS ? json_text_at(stall, "/cause") : "");
		fputs("</tspan></text>\n", page);
	}
	plot_end(&plot, NULL);
	json_object_put(listed);
}

struct lane {
	uint64_t count, failed;
	double time_ns, wait_ns;
	const struct io *slowest;
	struct heat heat;
};

static bool is_drawn(const struct timeline *timeline, const struct io *io)
{
	double start = timeline_start(timeline, io);

	return is_timed(io) && start <= timeline->x.high &&
	       start + (double)io_time_ns(io) >= timeline->x.low;
}

/* Returns the axis of latency, which the lanes share so that they can be compared. */
static struct axis sum_up(struct lane lanes[OPS], const struct timeline *timeline)
{
	double least = INFINITY, most = 0;

	for (size_t i = 0; i < timeline->trace.count; i++) {
		const struct io *io = &timeline->trace.ios[i];
		struct lane *lane = &lanes[io->op];
		double time_ns = (double)io_time_ns(io);

		if (!is_drawn(timeline, io))
			continue;
		lane->count++;
		lane->failed += io->outcome == IO_ERROR;
		lane->time_ns += time_ns;
		lane->wait_ns += 1000.0 * io->wait_us;
		if (!lane->slowest || io_time_ns(io) > io_time_ns(lane->slowest))
			lane->slowest = io;
		least = time_ns < least ? time_ns : least;
		most = time_ns > most ? time_ns : most;
	}
	least = fmax(fmin(least, most), 1000) / 1.5;
	most = fmax(most, 30 * least);
	return (struct axis){AXIS_LOG_NS, least,
			     most * pow(most / least, HEADROOM / (1 - HEADROOM))};
}

static void mark_slowest(const struct plot *plot, const struct timeline *timeline,
			 const struct io *io)
{
	double x = plot_x(plot, timeline_start(timeline, io)),
	       y = plot_y(plot, (double)io_time_ns(io) + 1);
	char label[64];

	snprintf(label, sizeof(label), "%s%s", io->outcome == IO_UNFINISHED ? "over " : "",
		 format_duration(io_time_ns(io)).text);
	plot_dot(plot, x, y, INK);
	plot_label(plot, x, y - 11, x < plot->width * 0.8 ? "start" : "end", INK, label);
}

static void draw_lane(FILE *page, const struct timeline *timeline, const struct lane *lane,
		      enum io_op op, struct axis y, const double missing[HEAT_COLUMNS], bool last)
{
	char aside[512], failed[48] = "", waited[64] = "";
	struct plot plot = {page, .height = LANE_HEIGHT, .y = y, .aside = aside,
			    .unlabelled_x = !last};

	if (lane->failed)
		snprintf(failed, sizeof(failed), ", of which %s failed (red)",
			 format_count(lane->failed).text);
	if (lane->wait_ns >= 0.05 * lane->time_ns && lane->wait_ns > 0)
		snprintf(waited, sizeof(waited), ", %.0f%% of it before the driver",
			 100 * lane->wait_ns / lane->time_ns);
	snprintf(aside, sizeof(aside), "%s in all%s; mean %s%s; slowest %s, for %s",
		 format_count(lane->count).text, failed,
		 format_duration((int64_t)(lane->time_ns / (double)lane->count)).text, waited,
		 format_duration(io_time_ns(lane->slowest)).text,
		 timeline_who(timeline, lane->slowest).text);
	timeline_lane_begin(&plot, timeline,
			    (const char *const[]){"Reads", "Writes", "Flushes", "Discards"}[op]);
	shade_missing(&plot, missing);
	heat_draw(&lane->heat, &plot, op_colour(op));
	mark_slowest(&plot, timeline, lane->slowest);
	plot_end(&plot, NULL);
}

int timeline_draw(FILE *page, const struct timeline *timeline, struct error *err)
{
	struct lane *lanes = calloc(OPS, sizeof(*lanes));
	enum io_op last = IO_DISCARD;
	double missing[HEAT_COLUMNS];

	if (!lanes)
		return fail_no_memory(err);
	struct plot scale = {.x = timeline->x, .y = sum_up(lanes, timeline)};
	for (size_t i = 0; i < timeline->trace.count; i++) {
		const struct io *io = &timeline->trace.ios[i];

		if (is_drawn(timeline, io))
			heat_add(&lanes[io->op].heat, &scale, timeline_start(timeline, io),
				 (double)io_time_ns(io), io->outcome == IO_ERROR);
	}
	if (json_length(timeline->stalls))
		draw_stall_numbers(page, timeline);
	timeline_missing(timeline, missing, HEAT_COLUMNS);
	while (last > IO_READ && !lanes[last].count)
		last--;
	for (enum io_op op = IO_READ; op <= last; op++)
		if (lanes[op].count)
			draw_lane(page, timeline, &lanes[op], op, scale.y, missing, op == last);
	free(lanes);
	return timeline_draw_load(page, timeline, err);
}
