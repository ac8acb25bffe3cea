/* A timeline for each disk, with its stalls and events. */
#include <string.h>

#include "model/stall/stall.h"
#include "tools/notes.h"
#include "tools/report/chronicle.h"
#include "tools/report/stall_list.h"
#include "tools/report/timeline.h"

#define LANES_UNFOLDED 12
#define EVENTS_LISTED 30
#define LANE_HEIGHT 84
#define SPELLS_HEIGHT 24
#define MARKS_ACROSS 320 /* so that a lane's size does not grow with its stalls and events */
#define LABEL_PIXELS 130
#define NARROW_LABEL_PIXELS 480

struct sentence {
	char text[320];
};

static struct quantity moment(json_object *record)
{
	return clock_text((int64_t)chronicle_time(record), "%b %-d %T");
}

static struct sentence event_sentence(json_object *event)
{
	/* The field, if it is there, follows the text. */
	static const struct {
		const char *event, *text, *before, *field, *after;
	} forms[] = {
		{"slow_start", "It became sick", ", at ", "/ratio", " times its usual latency"},
		{"slow_end", "It was no longer called sick", ": ", "/reason", ""},
		{"slower_than_peers_start", "It was found slower than its peers", ", by ", "/ratio",
		 " times"},
		{"slower_than_peers_end", "It was no longer called slower than its peers", ": ",
		 "/reason", ""},
		{"unresponsive_start", "It stopped answering", ": ", "/reason", ""},
		{"unresponsive_end", "It was no longer called unresponsive", ": ", "/reason", ""},
		{"disk_vanished", "It vanished while in use", " (", "/why", ")"},
		{"disk_returned", "It came back", ", having been ", "/old_name", ""},
		{"disk_detached", "It was detached while not in use", "", "/why", ""},
		{"steer_set", "Reads were to be steered away from it", " in ", "/target", ""},
		{"steer_trial", "Some reads were to be let back to it, as a trial", " in ",
		 "/target", ""},
		{"steer_clear", "Reads were to be let back to it", " in ", "/target", ""},
		{"pause_start", "Judging and steering were paused", ": ", "/reason", ""},
		{"pause_end", "The pause ended", ": ", "/reason", ""},
		{"speed_accepted", "Its speed was accepted as normal", "", "/why", ""},
		{"drive_missing", "smartctl no longer found it", "", "/why", ""},
		{"drive_returned", "smartctl found it again", "", "/why", ""},
		{"drive_forgotten", "It was no longer looked for", ": ", "/why", ""},
		{"health", "Its health changed", " to ", "/health", ""},
	};
	const char *name = json_text_at(event, "/event"),
		   *reason = json_at(event, "/was") ? json_text_at(event, "/reasons/0") : "";
	struct sentence sentence;
	struct note times = note_of_slowness(event);

	if (json_at(event, "/usual_ns"))
		reason = times.text;
	snprintf(sentence.text, sizeof(sentence.text), "%s", name);
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		json_object *field = json_at(event, forms[i].field);
		char figure[32];

		if (strcmp(name, forms[i].event) != 0)
			continue;
		snprintf(figure, sizeof(figure), "%.1f", json_object_get_double(field));
		snprintf(sentence.text, sizeof(sentence.text), "%s%s%s%s%s%s%s.", forms[i].text,
			 field ? forms[i].before : "",
			 json_object_is_type(field, json_type_double)
				 ? figure
				 : json_text_at(event, forms[i].field),
			 field ? forms[i].after : "", *reason ? ": " : "", reason,
			 json_object_get_boolean(json_at(event, "/dry_run")) ? " (a dry run)" : "");
	}
	return sentence;
}

static struct sentence disk_title(const struct chronicle_disk *disk)
{
	struct sentence title;

	snprintf(title.text, sizeof(title.text), *disk->mount ? "%s (%.60s)" : "%s%s", disk->name,
		 disk->mount);
	return title;
}

/* One for each kind of spell, which tells of the latest. */
static void add_concern(const struct chronicle_disk *disk, size_t latest,
			struct attention *attention)
{
	const struct spell *spell = &disk->spells[latest];
	const char *reason =
		json_text_at(spell->end, json_at(spell->end, "/why") ? "/why" : "/reason");
	char times[64] = "", lasted[128] = "";
	size_t earlier = 0;

	for (size_t i = disk->spell_count; i-- > 0;) {
		if (disk->spells[i].kind == spell->kind && i > latest)
			return;
		earlier += disk->spells[i].kind == spell->kind && i < latest;
	}
	if (earlier)
		snprintf(times, sizeof(times), " That has happened %zu times.", earlier + 1);
	bool unproven = *reason && strcmp(reason, "recovered") != 0;
	if (spell->end && spell->end != spell->start)
		snprintf(lasted, sizeof(lasted),
			 unproven ? " It had not recovered %s later (%s)."
				  : " It recovered %s later.%.0s",
			 long_duration(chronicle_time(spell->end) - chronicle_time(spell->start))
				 .text,
			 reason);
	attention_add(attention,
		      !spell->end ? spell->kind->urgency
		      : unproven  ? URGENCY_SOON
				  : URGENCY_PAST,
		      spell->end ? spell->kind->past : spell->kind->state, disk_title(disk).text,
		      "%s. %s%s%s", moment(spell->start).text, event_sentence(spell->start).text,
		      lasted, times);
}

void chronicle_add_concerns(const struct chronicle *chronicle, struct attention *attention)
{
	for (size_t i = 0; i < chronicle->count; i++)
		for (size_t spell = 0; spell < chronicle->disks[i].spell_count; spell++)
			add_concern(&chronicle->disks[i], spell, attention);
}

static size_t mark_of(const struct plot *plot, double time)
{
	return (size_t)(axis_share(plot->x, time) * (MARKS_ACROSS - 1));
}

/* From the latest, whose label matters most. Near the end, a label runs back from its spell. */
static void draw_spells(const struct plot *plot, const struct chronicle_disk *disk)
{
	double free_until = INFINITY, narrow_free_until = INFINITY;

	for (size_t i = disk->spell_count; i-- > 0;) {
		const struct spell *spell = &disk->spells[i];
		double from = chronicle_time(spell->start), x = plot_x(plot, from),
		       to = spell->end ? chronicle_time(spell->end) : plot->x.high;
		const char *colour = spell->kind->urgency == URGENCY_NOW ? RED : ORANGE;
		bool back = x > plot->width - NARROW_LABEL_PIXELS * 0.65;

		plot_span(plot, from, to, SPELLS_HEIGHT - 8, plot->height - SPELLS_HEIGHT + 8,
			  colour, 0.14, NULL);
		if (x + !back * LABEL_PIXELS > free_until)
			continue;
		bool narrow = x + !back * NARROW_LABEL_PIXELS <= narrow_free_until;
		free_until = x - back * LABEL_PIXELS;
		narrow_free_until = narrow ? x - back * NARROW_LABEL_PIXELS : narrow_free_until;
		fputs(narrow ? "<g>" : "<g class=\"wide\">", plot->page);
		plot_label(plot, x, 5, back ? "end" : "start", colour, spell->kind->state);
		fputs("</g>", plot->page);
	}
}

static void draw_events(const struct plot *plot, json_object *events)
{
	size_t last = SIZE_MAX;

	for (size_t i = 0; i < json_length(events); i++) {
		json_object *event = json_object_array_get_idx(events, i);

		if (mark_of(plot, chronicle_time(event)) == last)
			continue;
		last = mark_of(plot, chronicle_time(event));
		fputs("<g>", plot->page);
		page_element(plot->page, "title", "%s. %s", moment(event).text,
			     event_sentence(event).text);
		plot_dot(plot, plot_x(plot, chronicle_time(event)), SPELLS_HEIGHT - 7, INK);
		fputs("</g>", plot->page);
	}
}

static const char *cause_colour(const char *cause)
{
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++)
		if (strcmp(cause, stall_cause_name((enum stall_cause)op)) == 0)
			return op_colour(op);
	return GREY;
}

static void draw_stalls(const struct plot *plot, json_object *stalls)
{
	json_object *worst[MARKS_ACROSS] = {0};

	for (size_t i = 0; i < json_length(stalls); i++) {
		json_object *stall = json_object_array_get_idx(stalls, i),
			    **rival = &worst[mark_of(plot, stall_start(stall))];

		if (!(json_number_at(*rival, "/worst_ns") >= json_number_at(stall, "/worst_ns")))
			*rival = stall;
	}
	for (size_t i = 0; i < MARKS_ACROSS; i++) {
		struct sentence tip;

		if (!worst[i])
			continue;
		double worst_ns = fmax(json_number_at(worst[i], "/worst_ns"), 1),
		       y = fmin(fmax(plot_y(plot, worst_ns), SPELLS_HEIGHT), plot->height - 4);
		snprintf(tip.text, sizeof(tip.text), "%s, for %s, worst %s. %s",
			 moment(worst[i]).text,
			 long_duration(stall_end(worst[i]) - stall_start(worst[i])).text,
			 long_duration(worst_ns).text, json_text_at(worst[i], "/explanation"));
		plot_span(plot, stall_start(worst[i]), stall_end(worst[i]), y, plot->height - y,
			  cause_colour(json_text_at(worst[i], "/cause")), 1, tip.text);
	}
}

static void put_events(FILE *page, json_object *events)
{
	size_t count = json_length(events);

	fputs("<table class=\"cards\"><tr><th>Time<th>Event</tr>\n", page);
	for (size_t i = count > EVENTS_LISTED ? count - EVENTS_LISTED : 0; i < count; i++) {
		json_object *event = json_object_array_get_idx(events, i);

		fputs("<tr>", page);
		page_element(page, "td", "%s", moment(event).text);
		page_element(page, "td", "%s", event_sentence(event).text);
		fputs("</tr>\n", page);
	}
	fputs("</table>\n", page);
}

static void put_lists(FILE *page, const struct chronicle_disk *disk)
{
	size_t stalls = json_length(disk->stalls), events = json_length(disk->events);
	json_object *listed = stalls_worst_in_order(disk->stalls, STALLS_LISTED);

	fputs("<div class=\"under\">", page);
	if (stalls && events)
		page_fold(page, "%zu stall%s and %zu event%s", stalls, plural(stalls), events,
			  plural(events));
	else
		page_fold(page, "%zu %s%s", stalls + events, stalls ? "stall" : "event",
			  plural(stalls + events));
	if (stalls)
		stall_table(page, listed, STALLS_OF_DISK);
	if (events)
		put_events(page, disk->events);
	if (stalls > STALLS_LISTED || events > EVENTS_LISTED)
		page_element(
			page, "p class=\"notes\"",
			"At most the %d worst stalls and the %d latest events are listed. `blkcast stalls` and `blkcast events --since` have them all.",
			STALLS_LISTED, EVENTS_LISTED);
	fputs("</details></div>\n", page);
	json_object_put(listed);
}

static void draw_disk(FILE *page, const struct chronicle *chronicle,
		      const struct chronicle_disk *disk)
{
	struct sentence aside;
	struct plot plot = {page,
			    PLOT_FULL_WIDTH,
			    LANE_HEIGHT,
			    chronicle->period,
			    {AXIS_LOG_NS, 1e6, 1e12},
			    .unmarked_top = SPELLS_HEIGHT,
			    .aside = aside.text,
			    .lane = true};

	snprintf(aside.text, sizeof(aside.text), "%s%s%s",
		 disk->lost_ns > 0 ? long_duration(disk->lost_ns).text : "",
		 disk->lost_ns > 0 ? " lost; " : "", disk->id);
	plot_begin(&plot, disk_title(disk).text);
	draw_spells(&plot, disk);
	draw_stalls(&plot, disk->stalls);
	draw_events(&plot, disk->events);
	plot_end(&plot, NULL);
	if (json_length(disk->stalls) || json_length(disk->events))
		put_lists(page, disk);
}

void chronicle_draw(FILE *page, const struct chronicle *chronicle)
{
	if (!chronicle->count)
		return;
	page_element(page, "h2", "Disk by disk");
	fputs("<p class=\"notes\">A bar is a stall, as tall as its worst I/O, and a dot is an event. The colour is the cause: ",
	      page);
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++)
		fprintf(page, "<strong style=\"color:%s\">%s</strong>, ", op_colour(op),
			op_noun(op));
	fputs("or <strong style=\"color:" SOFT
	      "\">other causes</strong>. A disk that had neither is left out.</p>\n",
	      page);
	for (size_t i = 0; i < chronicle->count; i++) {
		if (i == LANES_UNFOLDED)
			page_fold(page, "%zu more disk%s", chronicle->count - i,
				  plural(chronicle->count - i));
		draw_disk(page, chronicle, &chronicle->disks[i]);
	}
	fputs(chronicle->count > LANES_UNFOLDED ? "</details>\n" : "", page);
}
