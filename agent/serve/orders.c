#include "agent/serve/orders.h"

#include <string.h>

#include "agent/serve/naming.h"

#define UNKNOWN_NAME "\"%s\" is no traced disk or mount point; `blkcast status --json` lists them"

/* One order in hand. */
struct order {
	const struct status_sources *sources;
	json_object *request, *names, *reply;
	struct disk_view view;
	bool chosen[MAX_RINGS]; /* of the view's disks */
};

static struct name_text name_at(const struct order *order, size_t index)
{
	const char *text = json_object_get_string(json_object_array_get_idx(order->names, index));

	return name_tidy(text ? text : "");
}

/* Returns whether the name means any. */
static bool choose(struct order *order, const struct name_text *name, bool serving)
{
	bool any = false;

	for (size_t i = 0; i < order->view.count; i++)
		if (name_means_disk(name, order->sources->presence, order->view.disks[i], serving))
			any = order->chosen[i] = true;
	return any;
}

/* Before anything is changed, so that one wrong name leaves all as it was. */
static int choose_all(struct order *order, struct error *err)
{
	for (size_t i = 0; i < json_length(order->names); i++) {
		struct name_text name = name_at(order, i);

		if (!choose(order, &name, false))
			return fail(err, UNKNOWN_NAME, name.text);
	}
	return 0;
}

static bool is_chosen(const struct order *order, json_object *entry)
{
	for (size_t i = 0; i < order->view.count; i++)
		if (order->chosen[i] &&
		    strcmp(order->view.disks[i]->info.id.text, json_text_at(entry, "/id")) == 0)
			return true;
	return false;
}

static json_object *add_array(json_object *object, const char *key)
{
	json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

static void add_once(json_object *array, json_object *entry)
{
	for (size_t i = 0; i < json_length(array); i++)
		if (json_object_array_get_idx(array, i) == entry)
			return;
	json_object_array_add(array, json_object_get(entry));
}

/*
 * Adds to `picked` what the names mean of `present`, whose entries are of traced disks, and of
 * `absent` for a name that no traced disk has. With no names, it adds all.
 */
static int pick(struct order *order, bool serving, json_object *present, json_object *absent,
		json_object *picked, struct error *err)
{
	size_t names = json_length(order->names);

	for (size_t n = 0; n < names; n++) {
		struct name_text name = name_at(order, n);
		bool traced = choose(order, &name, serving), found = traced;

		for (size_t i = 0; !traced && i < json_length(absent); i++) {
			if (name_means_entry(&name, json_object_array_get_idx(absent, i))) {
				add_once(picked, json_object_array_get_idx(absent, i));
				found = true;
			}
		}
		if (!found)
			return fail(err, UNKNOWN_NAME, name.text);
	}
	for (size_t i = 0; i < json_length(present); i++)
		if (!names || is_chosen(order, json_object_array_get_idx(present, i)))
			add_once(picked, json_object_array_get_idx(present, i));
	for (size_t i = 0; !names && i < json_length(absent); i++)
		add_once(picked, json_object_array_get_idx(absent, i));
	return 0;
}

static int check(struct order *order, struct error *err)
{
	json_object *status = status_object(order->sources, STATUS_BRIEF);
	int result = pick(order, true, json_at(status, "/devices"), json_at(status, "/vanished"),
			  add_array(order->reply, "disks"), err);

	json_object_put(status);
	return result;
}

static int start_pause(struct order *order, const char *id, const char *name, struct error *err)
{
	struct pause pause =
		pause_new(id, name, json_text_at(order->request, "/reason"),
			  (int64_t)(json_number_at(order->request, "/duration_s") * NS_PER_S));

	json_object_array_add(json_at(order->reply, "/pauses"), pause_json(&pause));
	return pauses_start(order->sources->slowness->pauses, &pause, err);
}

static int pause_disks(struct order *order, struct error *err)
{
	double length_s = json_number_at(order->request, "/duration_s");

	if (!(length_s >= 1 && length_s * NS_PER_S <= (double)PAUSE_LONGEST_NS))
		return fail(err, "a pause lasts from a second to 30 days");
	if (choose_all(order, err) < 0)
		return -1;
	add_array(order->reply, "pauses");
	for (size_t i = 0; i < order->view.count; i++) {
		const struct disk *disk = &order->view.disks[i]->info;

		if (order->chosen[i] && start_pause(order, disk->id.text, disk->name, err) < 0)
			return -1;
	}
	return json_length(order->names) ? 0 : start_pause(order, "", "", err);
}

static int resume_disks(struct order *order, struct error *err)
{
	struct pauses *pauses = order->sources->slowness->pauses;

	if (json_length(order->names) && pauses_find(pauses, "", NULL))
		return fail(
			err,
			"the whole host is paused; `blkcast resume` with no disk ends every pause");
	json_object *all = pauses_json(pauses), *ended = add_array(order->reply, "pauses");
	int result = pick(order, false, all, all, ended, err);
	for (size_t i = 0; result == 0 && i < json_length(ended); i++)
		pauses_end(pauses, json_text_at(json_object_array_get_idx(ended, i), "/id"));
	json_object_put(all);
	return result;
}

static int accept_disks(struct order *order, struct error *err)
{
	json_object *accepted = add_array(order->reply, "accepted");
	bool keep_peers = json_object_get_boolean(json_at(order->request, "/keep_peers"));

	if (choose_all(order, err) < 0)
		return -1;
	for (size_t i = 0; i < order->view.count; i++) {
		const struct traced_disk *disk = order->view.disks[i];

		if (!order->chosen[i])
			continue;
		slowness_accept(order->sources->slowness, disk, keep_peers);
		json_object_array_add(accepted, json_object_new_string(disk->info.name));
	}
	return 0;
}

static int carry_out(struct order *order, struct control_progress *progress, struct error *err)
{
	static const struct {
		const char *name;
		int (*run)(struct order *order, struct error *err);
		bool changes;
	} kinds[] = {{"check", check, false},
		     {"pause", pause_disks, true},
		     {"resume", resume_disks, true},
		     {"accept", accept_disks, true}};

	if (!json_object_is_type(order->names, json_type_array) ||
	    json_length(order->names) > MAX_RINGS)
		return fail(err, "an order needs an array of at most %d disks", MAX_RINGS);
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(json_text_at(order->request, "/order"), kinds[i].name) != 0)
			continue;
		if (kinds[i].changes && !progress->from_root)
			return fail(err, "only root may %s; use sudo", kinds[i].name);
		if (kinds[i].run(order, err) < 0)
			return -1;
		progress->wait = kinds[i].changes;
		if (kinds[i].changes)
			progress->cursor = slowness_store_soon(order->sources->slowness);
		return 0;
	}
	return fail(err, "the agent knows no such order");
}

/* Takes over the reply. A problem takes the place of all that it holds. */
static char *line_of(json_object *reply, const char *problem)
{
	char *line;

	if (*problem) {
		json_object_put(reply);
		reply = json_object_new_object();
		json_put_text(reply, "error", problem);
	}
	if (asprintf(&line, "%s\n", json_object_to_json_string_ext(reply, JSON_C_TO_STRING_PLAIN)) <
	    0)
		line = NULL;
	json_object_put(reply);
	return line;
}

char *orders_answer(const struct status_sources *sources, const char *request,
		    struct control_progress *progress)
{
	struct error err;

	if (progress->calls) {
		if (!progress->wait ||
		    !slowness_has_stored(sources->slowness, progress->cursor, &err))
			return NULL;
		progress->wait = false;
		return line_of(json_object_new_object(), err.text);
	}
	struct order order = {sources, json_tokener_parse(request),
			      .reply = json_object_new_object()};
	order.names = json_at(order.request, "/disks");
	disk_view_open(&order.view, sources->table);
	int result = carry_out(&order, progress, &err);
	disk_view_close(&order.view);
	json_object_put(order.request);
	return line_of(order.reply, result < 0 ? err.text : "");
}
