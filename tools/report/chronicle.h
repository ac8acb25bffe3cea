/* The agent's stored stalls and events, disk by disk. */
#ifndef TOOLS_REPORT_CHRONICLE_H
#define TOOLS_REPORT_CHRONICLE_H

#include "base/json.h"
#include "tools/report/attention.h"
#include "tools/report/plot.h"

/* A state that one event begins and another ends. */
struct spell_kind {
	const char *start, *end, *state, *past;
	enum urgency urgency;
	bool until_ended;      /* its end is always reported, so an old one with none still holds */
	const char *other_end; /* may be NULL */
};

struct spell {
	const struct spell_kind *kind;
	json_object *start, *end; /* `end` is NULL while it lasts, and `start` if it was missed */
};

struct chronicle_disk {
	const char *id, *name, *mount; /* the latest; "" if unknown */
	json_object *stalls, *events;  /* those of the period, in the order of time */
	struct spell *spells;	       /* likewise */
	size_t spell_count;
	double named_s, lost_ns;
	int urgency; /* of its worst spell; -1 with none */
};

struct chronicle {
	struct axis period;
	json_object *stalls; /* of the period */
	size_t older_stalls;
	size_t count;
	struct chronicle_disk *disks; /* the worst first */

	json_object *all_stalls, *all_events;
};

/* Of the time from `since_s` to `now_s`, in seconds since 1970. Free it after a failure too. */
int chronicle_load(struct chronicle *chronicle, const char *state_dir, double since_s, double now_s,
		   struct error *err);
void chronicle_free(struct chronicle *chronicle);

/* In nanoseconds since 1970. */
double chronicle_time(json_object *record);

/* From disk_lanes.c. */
void chronicle_add_concerns(const struct chronicle *chronicle, struct attention *attention);
void chronicle_draw(FILE *page, const struct chronicle *chronicle);

#endif
