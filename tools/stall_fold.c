#include "tools/stall_fold.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "model/stall/stall.h"

#define LIKE_SIZE_RATIO 3
#define BRIEF_S 1.0	   /* to those who wait, shorter stalls differ only in their worst I/O */
#define LONGEST_GAP_S 1800 /* after this much peace, a stall is news again */

struct run {
	json_object *first, *worst;
	size_t count;
	double duration_s, until_s;
	json_object *victims; /* their sums, by name and cgroup; NULL until there is a repeat */
	struct run *older;    /* with the same disk, cause and culprit, but of another size */
};

static double figure(json_object *object, const char *pointer)
{
	double number = json_number_at(object, pointer);

	return isfinite(number) ? fmin(fmax(number, 0), 1e18) : 0;
}

/* Those texts of the object, as one that no other texts would give. To be put. */
static json_object *key_of(json_object *object, const char *const *pointers, size_t count)
{
	json_object *key = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(key,
				      json_object_new_string(json_text_at(object, pointers[i])));
	return key;
}

static void add_figure(json_object *sum, json_object *victim, const char *pointer)
{
	json_put_figure(sum, pointer + 1, figure(sum, pointer) + figure(victim, pointer));
}

static void add_victims(json_object *sums, json_object *stall)
{
	static const char *const identity[] = {"/name", "/cgroup"};
	json_object *victims = json_at(stall, "/victims");

	for (size_t i = 0; i < json_length(victims); i++) {
		json_object *victim = json_object_array_get_idx(victims, i),
			    *key = key_of(victim, identity, COUNT_OF(identity)),
			    *sum = json_object_object_get(sums, json_object_get_string(key));

		if (!sum) {
			sum = json_object_new_object();
			json_put_text(sum, "name", json_text_at(victim, "/name"));
			json_put_text(sum, "cgroup", json_text_at(victim, "/cgroup"));
			json_object_object_add(sums, json_object_get_string(key), sum);
		}
		add_figure(sum, victim, "/delayed");
		add_figure(sum, victim, "/lost_ns");
		json_object_put(key);
	}
}

/* As for one stall, which keeps only so many victims. */
static struct stall_text describe_victims(json_object *sums)
{
	struct stall stall = {0};
	struct stall_victim *first = &stall.victims[0];
	json_object *most = NULL;
	struct json_object_iter each;

	json_object_object_foreachC(sums, each)
	{
		if (!most || figure(each.val, "/lost_ns") > figure(most, "/lost_ns"))
			most = each.val;
		stall.victim_count += stall.victim_count < STALL_VICTIMS;
	}
	text_copy_printable(first->owner.name, sizeof(first->owner.name),
			    json_text_at(most, "/name"));
	text_copy_printable(first->owner.cgroup, sizeof(first->owner.cgroup),
			    json_text_at(most, "/cgroup"));
	first->delayed = (uint64_t)figure(most, "/delayed");
	return stall_delayed(&stall);
}

static void extend(struct run *run, json_object *stall)
{
	if (run->count++ == 1) {
		run->victims = json_object_new_object();
		add_victims(run->victims, run->first);
	}
	if (run->victims)
		add_victims(run->victims, stall);
	if (figure(stall, "/worst_ns") > figure(run->worst, "/worst_ns"))
		run->worst = stall;
	run->duration_s += figure(stall, "/duration_s");
	run->until_s = fmax(run->until_s, figure(stall, "/start_s") + figure(stall, "/duration_s"));
}

static bool are_alike(json_object *one, json_object *other, const char *pointer, double least)
{
	double a = fmax(figure(one, pointer), least), b = fmax(figure(other, pointer), least);

	return a <= LIKE_SIZE_RATIO * b && b <= LIKE_SIZE_RATIO * a;
}

/*
 * Drops the runs that are over from the list. Sizes are set against a run's first, so that it
 * cannot creep from blips to freezes. The firsts that are left are thus all unlike, and the list is
 * short.
 */
static struct run *find_run(struct run **link, json_object *stall)
{
	double start_s = figure(stall, "/start_s");

	while (*link) {
		struct run *run = *link;

		if (start_s > run->until_s + LONGEST_GAP_S ||
		    start_s < figure(run->first, "/start_s"))
			*link = run->older;
		else if (are_alike(run->first, stall, "/worst_ns", 1) &&
			 are_alike(run->first, stall, "/duration_s", BRIEF_S))
			return run;
		else
			link = &run->older;
	}
	return NULL;
}

struct folder {
	struct run *runs;
	size_t run_count;
	struct run **lists;   /* one for each disk, cause and culprit */
	json_object *numbers; /* of those lists, by their keys */
};

static struct run **list_for(struct folder *folder, json_object *stall)
{
	/* A trace's stalls have no `id`, and its path stands for the disk. */
	const char *const identity[] = {json_at(stall, "/id") ? "/id" : "/trace",
					"/name",
					"/cause",
					"/culprits/0/name",
					"/culprits/0/cgroup",
					"/suspects/0/name",
					"/suspects/0/cgroup"};
	json_object *key = key_of(stall, identity, COUNT_OF(identity)),
		    *known = json_object_object_get(folder->numbers, json_object_get_string(key));
	size_t number = known ? json_object_get_uint64(known)
			      : (size_t)json_object_object_length(folder->numbers);

	if (!known)
		json_put_count(folder->numbers, json_object_get_string(key), number);
	json_object_put(key);
	return &folder->lists[number];
}

static void take(struct folder *folder, json_object *stall)
{
	/* One whose end was not seen may be of any size. */
	bool ended =
		!json_object_get_boolean(json_at(stall, "/open")) && !json_at(stall, "/cut_short");
	struct run **list = ended ? list_for(folder, stall) : NULL;
	struct run *run = list ? find_run(list, stall) : NULL;

	if (!run) {
		run = &folder->runs[folder->run_count++];
		*run = (struct run){.first = stall, .worst = stall, .older = list ? *list : NULL};
		if (list)
			*list = run;
	}
	extend(run, stall);
}

static void copy_field(json_object *to, json_object *from, const char *pointer)
{
	json_object_object_add(to, pointer + 1, json_object_get(json_at(from, pointer)));
}

static json_object *row_of(const struct run *run)
{
	static const char *const firsts[] = {"/name", "/mounts", "/osds", "/start", "/start_s"};

	if (run->count == 1)
		return json_object_get(run->first);
	json_object *row = json_object_new_object();
	for (size_t i = 0; i < COUNT_OF(firsts); i++)
		copy_field(row, run->first, firsts[i]);
	copy_field(row, run->worst, "/worst_ns");
	copy_field(row, run->worst, "/explanation");
	json_put_count(row, "count", run->count);
	json_put_figure(row, "until_s", run->until_s);
	json_put_figure(row, "duration_s", run->duration_s);
	json_put_text(row, "delayed_text", describe_victims(run->victims).text);
	return row;
}

json_object *stall_fold(json_object *stalls)
{
	size_t count = json_length(stalls);
	struct folder folder = {.runs = calloc(count + 1, sizeof(struct run)),
				.lists = calloc(count + 1, sizeof(struct run *)),
				.numbers = json_object_new_object()};
	bool has_memory = folder.runs && folder.lists && folder.numbers;
	json_object *rows = has_memory ? json_object_new_array() : json_object_get(stalls);

	for (size_t i = 0; has_memory && i < count; i++)
		take(&folder, json_object_array_get_idx(stalls, i));
	for (size_t i = 0; i < folder.run_count; i++) {
		json_object_array_add(rows, row_of(&folder.runs[i]));
		json_object_put(folder.runs[i].victims);
	}
	json_object_put(folder.numbers);
	free(folder.lists);
	free(folder.runs);
	return rows;
}
