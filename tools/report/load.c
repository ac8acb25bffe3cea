/* A lane for each op of each process that matters, on a scale of its own. */
#include <stdlib.h>
#include <string.h>

#include "tools/report/heat.h"
#include "tools/report/stall_list.h"
#include "tools/report/timeline.h"

#define OPS (IO_DISCARD + 1)
#define MOST_LANES 8
#define LANE_HEIGHT 30
#define FEWEST_COLUMNS 30
#define SHORTEST_COLUMN_NS 250e6 /* or a steady load would look ragged */
#define SAMPLED_COLUMN_NS 1e9	 /* the agent keeps a sample of each second */
#define SAMPLED_FROM 0.1	 /* of the time, missing */
#define LEAST_SEEN_NS 1e6	 /* in a column, to tell its load from */
#define PLACE_BITS 17
#define MOST_USERS (1 << (PLACE_BITS - 1)) /* any later ones are among the others */

/* One op of one owner or, in a trace that names none, of one process or thread. */
struct user {
	uint64_t key;
	const struct io *example;
	double ios, bytes, weight;
	size_t lane; /* from 1; 0 for none */
};

struct load {
	const struct timeline *timeline;
	size_t columns, user_count, lane_count;
	struct user users[1 << PLACE_BITS], others[OPS];
	const struct user *lanes[MOST_LANES + OPS];
	double amounts[MOST_LANES + OPS][HEAT_COLUMNS], missing[HEAT_COLUMNS];
};

static struct user *user_of(struct load *load, const struct io *io)
{
	uint64_t who = io->owner ? UINT64_C(1) << 32 | io->owner : io->pid ? io->pid : io->tid;
	uint64_t key = who * OPS + io->op;

	for (size_t at = key * 0x9e3779b97f4a7c15U >> (64 - PLACE_BITS);; at++) {
		struct user *user = &load->users[at % COUNT_OF(load->users)];

		if (user->example && user->key == key)
			return user;
		if (user->example)
			continue;
		if (load->user_count == MOST_USERS)
			return &load->others[io->op];
		load->user_count++;
		*user = (struct user){key, io};
		return user;
	}
}

/* The share of the axis at which it was issued, which is outside 0 to 1 if it is not drawn. */
static double place_of(const struct load *load, const struct io *io)
{
	struct axis x = load->timeline->x;

	return ((double)(io->issue_ns + load->timeline->offset_ns) - x.low) / (x.high - x.low);
}

static bool is_among(json_object *people, const struct owner *owner, const struct io *io)
{
	for (size_t i = 0; i < json_length(people); i++) {
		json_object *one = json_object_array_get_idx(people, i);
		const char *op = json_text_at(one, "/op");

		if (strcmp(json_text_at(one, "/name"), owner->name) == 0 &&
		    strcmp(json_text_at(one, "/cgroup"), owner->cgroup) == 0 &&
		    (!*op || strcmp(op, io_op_name(io->op)) == 0))
			return true;
	}
	return false;
}

/* Culprits come first, then victims, and then whoever has the greatest share of I/Os or bytes. */
static void weigh(struct load *load)
{
	struct owner_source owners = trace_owners(load->timeline->trace);
	json_object *listed = stalls_worst_in_order(load->timeline->stalls, STALLS_LISTED);
	double ios = 1, bytes = 1;

	for (size_t i = 0; i < COUNT_OF(load->users); i++) {
		ios += load->users[i].ios;
		bytes += load->users[i].bytes;
	}
	for (struct user *user = load->users; user < load->users + COUNT_OF(load->users); user++) {
		if (!user->example)
			continue;
		struct owner owner = owners.find(owners.context, user->example->owner);
		double role = 0;
		for (size_t i = 0; owner.kind != OWNER_UNKNOWN && i < json_length(listed); i++) {
			json_object *stall = json_object_array_get_idx(listed, i);

			if (stall_overlaps(stall, load->timeline->x))
				role = is_among(json_at(stall, "/culprits"), &owner, user->example)
					       ? 2
					       : fmax(role, is_among(json_at(stall, "/victims"),
								     &owner, user->example));
		}
		user->weight = role + fmax(user->ios / ios, user->bytes / bytes);
	}
	json_object_put(listed);
}

static void give_lane(struct load *load, struct user *user)
{
	load->lanes[load->lane_count++] = user;
	user->lane = load->lane_count;
}

static void choose_lanes(struct load *load)
{
	struct user *end = load->users + COUNT_OF(load->users);

	while (load->lane_count < MOST_LANES && load->lane_count < load->user_count) {
		struct user *best = NULL;

		for (struct user *user = load->users; user < end; user++)
			if (user->example && !user->lane && (!best || user->weight > best->weight))
				best = user;
		if (!best)
			break;
		give_lane(load, best);
	}
	for (struct user *user = load->users; user < end; user++) {
		if (user->example && !user->lane) {
			load->others[user->example->op].ios += user->ios;
			load->others[user->example->op].bytes += user->bytes;
		}
	}
	for (enum io_op op = IO_READ; op < OPS; op++) {
		load->others[op].key = op;
		if (load->others[op].ios > 0)
			give_lane(load, &load->others[op]);
	}
}

static void draw_lane(FILE *page, const struct load *load, size_t lane)
{
	const struct user *user = load->lanes[lane];
	enum io_op op = (enum io_op)(user->key % OPS);
	double column_ns = (load->timeline->x.high - load->timeline->x.low) / (double)load->columns;
	double rates[HEAT_COLUMNS], peak = 0;
	char aside[128], top[64];
	struct plot plot = {page, .height = LANE_HEIGHT, .y = {AXIS_UNMARKED}, .aside = aside,
			    .unlabelled_x = lane + 1 < load->lane_count};

	for (size_t column = 0; column < load->columns; column++) {
		double seen_ns = column_ns * (1 - load->missing[column]);

		rates[column] = seen_ns >= fmin(LEAST_SEEN_NS, column_ns / 2)
					? 1e9 * load->amounts[lane][column] / seen_ns
					: 0;
		peak = fmax(peak, rates[column]);
	}
	snprintf(aside, sizeof(aside), "%s%s%s %s",
		 user->bytes > 0 ? format_bytes(user->bytes).text : "",
		 user->bytes > 0 ? " in " : "", format_count((uint64_t)user->ios).text,
		 user->ios == 1 ? io_op_name(op) : op_noun(op));
	snprintf(top, sizeof(top), "%s/s",
		 (user->bytes > 0 ? format_bytes(peak) : format_count((uint64_t)ceil(peak))).text);
	timeline_lane_begin(&plot, load->timeline,
			    user->example ? timeline_who(load->timeline, user->example).text
					  : "All others");
	plot_label(&plot, -6, 4, "end", SOFT, top);
	plot_grid_begin(&plot, (double)load->columns, 100);
	fprintf(page, "<path style=\"fill:%s\" opacity=\"0.75\" d=\"M0 100", op_colour(op));
	for (size_t column = 0; column < load->columns; column++)
		fprintf(page, "V%.0fh1", rates[column] > 0 ? 97 - 97 * rates[column] / peak : 100);
	fputs("V100z\"/>", page);
	plot_grid_end(&plot);
	plot_end(&plot, NULL);
}

static void fill_lanes(struct load *load)
{
	struct trace trace = load->timeline->trace;

	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		double place = place_of(load, io);

		if (place < 0 || place > 1)
			continue;
		const struct user *user = user_of(load, io);
		if (!user->lane)
			user = &load->others[io->op];
		load->amounts[user->lane - 1][(size_t)(place * 0.999999 * (double)load->columns)] +=
			user->bytes > 0 ? io->bytes : 1;
	}
}

int timeline_draw_load(FILE *page, const struct timeline *timeline, struct error *err)
{
	struct load *load = calloc(1, sizeof(*load));
	struct trace trace = timeline->trace;

	if (!load)
		return fail_no_memory(err);
	load->timeline = timeline;
	load->columns = (size_t)fmin(
		fmax((timeline->x.high - timeline->x.low) / SHORTEST_COLUMN_NS, FEWEST_COLUMNS),
		HEAT_COLUMNS);
	if (timeline_missing(timeline, load->missing, load->columns) >= SAMPLED_FROM) {
		load->columns = (size_t)fmin(
			fmax((timeline->x.high - timeline->x.low) / SAMPLED_COLUMN_NS, 1),
			HEAT_COLUMNS);
		timeline_missing(timeline, load->missing, load->columns);
	}
	for (const struct io *io = trace.ios; io < trace.ios + trace.count; io++) {
		if (place_of(load, io) < 0 || place_of(load, io) > 1)
			continue;
		struct user *user = user_of(load, io);
		user->ios++;
		user->bytes += io->bytes;
	}
	weigh(load);
	choose_lanes(load);
	fill_lanes(load);
	page_element(page, "h3", "Load by process");
	for (size_t lane = 0; lane < load->lane_count; lane++)
		draw_lane(page, load, lane);
	free(load);
	return 0;
}
