#include "agent/slowness/pauses.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/date.h"
#include "base/text.h"

void pauses_init(struct pauses *pauses, struct events *events)
{
	*pauses = (struct pauses){PTHREAD_MUTEX_INITIALIZER, events};
}

void pauses_free(struct pauses *pauses)
{
	free(pauses->each);
}

struct pause pause_new(const char *id, const char *name, const char *reason, int64_t length_ns)
{
	struct pause pause = {.length_ns = length_ns, .end_ns = clock_now_ns() + length_ns};

	text_copy_printable(pause.id.text, sizeof(pause.id.text), id);
	text_copy_printable(pause.name, sizeof(pause.name), name);
	text_copy_printable(pause.reason, sizeof(pause.reason), reason);
	return pause;
}

static const char *unless_empty(const char *text)
{
	return *text ? text : NULL;
}

static void put_terms(json_object *object, const struct pause *pause)
{
	int64_t until_ns = clock_ns(CLOCK_REALTIME) + pause->end_ns - clock_now_ns();

	json_put_text(object, "reason", unless_empty(pause->reason));
	json_put_text(object, "until", format_timestamp(until_ns).text);
	json_put_figure(object, "duration_s", (double)pause->length_ns / NS_PER_S);
}

json_object *pause_json(const struct pause *pause)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "name", unless_empty(pause->name));
	json_put_text(object, "id", unless_empty(pause->id.text));
	put_terms(object, pause);
	json_put_figure(object, "remaining_s",
			fmax((double)(pause->end_ns - clock_now_ns()) / NS_PER_S, 0));
	return object;
}

json_object *pauses_json(struct pauses *pauses)
{
	json_object *array = json_object_new_array();

	pthread_mutex_lock(&pauses->lock);
	for (size_t i = 0; i < pauses->count; i++)
		json_object_array_add(array, pause_json(&pauses->each[i]));
	pthread_mutex_unlock(&pauses->lock);
	return array;
}

static json_object *event_of(const char *kind, const struct pause *pause)
{
	return event_new(kind, unless_empty(pause->name), unless_empty(pause->id.text));
}

/* The count if there is none. */
static size_t index_of(const struct pauses *pauses, const char *id)
{
	size_t i = 0;

	while (i < pauses->count && strcmp(pauses->each[i].id.text, id) != 0)
		i++;
	return i;
}

static int append(struct pauses *pauses, const struct pause *pause, struct error *err)
{
	if (pauses->count == PAUSES_MOST)
		return fail(err, "over the limit of %d pauses", PAUSES_MOST);
	struct pause *each = reallocarray(pauses->each, pauses->count + 1, sizeof(*each));
	if (!each)
		return fail_no_memory(err);
	pauses->each = each;
	each[pauses->count++] = *pause;
	return 0;
}

int pauses_start(struct pauses *pauses, const struct pause *pause, struct error *err)
{
	pthread_mutex_lock(&pauses->lock);
	size_t index = index_of(pauses, pause->id.text);
	int result = index < pauses->count ? 0 : append(pauses, pause, err);
	if (result == 0) {
		json_object *event = event_of("pause_start", pause);

		pauses->each[index] = *pause;
		pauses->changes++;
		put_terms(event, pause);
		events_add(pauses->events, event);
	}
	pthread_mutex_unlock(&pauses->lock);
	return result;
}

int pauses_restore(struct pauses *pauses, const struct pause *pause, struct error *err)
{
	pthread_mutex_lock(&pauses->lock);
	int result =
		index_of(pauses, pause->id.text) < pauses->count ? 0 : append(pauses, pause, err);
	pthread_mutex_unlock(&pauses->lock);
	return result;
}

static void drop(struct pauses *pauses, size_t index, const char *reason)
{
	json_object *event = event_of("pause_end", &pauses->each[index]);

	json_put_text(event, "reason", reason);
	events_add(pauses->events, event);
	for (pauses->count--; index < pauses->count; index++)
		pauses->each[index] = pauses->each[index + 1];
	pauses->changes++;
}

void pauses_end(struct pauses *pauses, const char *id)
{
	pthread_mutex_lock(&pauses->lock);
	size_t index = index_of(pauses, id);
	if (index < pauses->count)
		drop(pauses, index, "resumed");
	pthread_mutex_unlock(&pauses->lock);
}

void pauses_expire(struct pauses *pauses)
{
	int64_t now_ns = clock_now_ns();

	pthread_mutex_lock(&pauses->lock);
	for (size_t i = pauses->count; i-- > 0;)
		if (pauses->each[i].end_ns <= now_ns)
			drop(pauses, i, "expired");
	pthread_mutex_unlock(&pauses->lock);
}

bool pauses_find(struct pauses *pauses, const char *id, struct pause *found)
{
	const struct pause *latest = NULL;

	pthread_mutex_lock(&pauses->lock);
	for (size_t i = 0; i < pauses->count; i++) {
		const struct pause *pause = &pauses->each[i];

		if ((!*pause->id.text || strcmp(pause->id.text, id) == 0) &&
		    pause->end_ns > (latest ? latest->end_ns : clock_now_ns()))
			latest = pause;
	}
	if (latest && found)
		*found = *latest;
	pthread_mutex_unlock(&pauses->lock);
	return latest;
}
