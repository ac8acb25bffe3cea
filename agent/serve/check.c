#include "agent/serve/check.h"

#include <string.h>

#include "agent/serve/naming.h"
#include "base/clock.h"
#include "base/log.h"

#define COMPLAINT_GAP_NS (60 * NS_PER_S)

static bool has_vanished(struct presence *presence, const struct name_text *name)
{
	json_object *vanished = vanished_json(&presence->vanished);
	bool found = false;

	for (size_t i = 0; i < json_length(vanished); i++)
		found |= !*name->text ||
			 name_means_entry(name, json_object_array_get_idx(vanished, i));
	json_object_put(vanished);
	return found;
}

/* The balancer shows no sign of a mistyped name, so the log must. */
static void complain(struct status_sources *sources, const struct name_text *name)
{
	int64_t now_ns = clock_now_ns(), last_ns = sources->complained_ns;

	if (last_ns && now_ns - last_ns < COMPLAINT_GAP_NS)
		return;
	sources->complained_ns = now_ns;
	log_line(
		"a check asked about \"%s\", which is no traced disk or mount point, and got 100%%",
		name->text);
}

struct check check_disks(struct status_sources *sources, const char *text)
{
	struct name_text name = name_tidy(text);
	struct check check = {false, FULL_WEIGHT};
	struct disk_view view;

	disk_view_open(&view, sources->table);
	for (size_t i = 0; i < view.count; i++) {
		if (*name.text && !name_means_disk(&name, sources->presence, view.disks[i], true))
			continue;
		struct slowness_state state = slowness_of(sources->slowness, view.disks[i]);
		check.known = true;
		if (state.slow && state.verdict.ratio > check.slowness)
			check = (struct check){true, slowness_weight(state), state.verdict.ratio};
		else if (!check.slowness && slowness_weight(state) == NO_WEIGHT)
			check.weight = NO_WEIGHT;
	}
	disk_view_close(&view);
	/* Only if no other is left, since a mirror serves as well without it. */
	if (!check.known && has_vanished(sources->presence, &name))
		return (struct check){true, LEAST_WEIGHT, INFINITY};
	if (!check.known)
		complain(sources, &name);
	return check;
}

/* Never "up" or "ready", which would undo what an operator or a health check has decided. */
char *check_line(struct check check)
{
	char *line;

	/* HAProxy keeps the weight that it has. */
	if (check.weight == NO_WEIGHT)
		return strdup("#no weight yet: the agent is waiting for its state directory\n");
	return asprintf(&line, "%u%%%s\n", check.weight, check.known ? "" : " #unknown disk") < 0
		       ? NULL
		       : line;
}
