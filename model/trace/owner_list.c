#include "model/trace/owner_list.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

struct listed_owner {
	uint32_t id, number;
	struct owner owner;
};

struct owner_list {
	void *tree;
	uint32_t count;
	struct listed_owner *entries[OWNER_LIST_MAX];
};

static int compare(const void *left, const void *right)
{
	const struct listed_owner *a = left, *b = right;

	if (a->id || b->id)
		return (a->id > b->id) - (a->id < b->id);
	int order = strcmp(a->owner.name, b->owner.name);
	if (!order)
		order = strcmp(a->owner.cgroup, b->owner.cgroup);
	return order ? order : (int)a->owner.kind - (int)b->owner.kind;
}

static void describe(struct owner *owner, struct owner_mention mention)
{
	owner->kind = mention.kind != OWNER_UNKNOWN ? mention.kind : OWNER_PROCESS;
	text_copy_printable(owner->name, sizeof(owner->name),
			    *mention.name ? mention.name : "unknown");
	text_copy_printable(owner->cgroup, sizeof(owner->cgroup), mention.cgroup);
}

static struct listed_owner *insert(struct owner_list *list, const struct listed_owner *key)
{
	struct listed_owner *entry = malloc(sizeof(*entry));

	if (!entry)
		return NULL;
	*entry = *key;
	if (!tsearch(entry, &list->tree, compare)) {
		free(entry);
		return NULL;
	}
	list->entries[list->count++] = entry;
	entry->number = list->count;
	return entry;
}

int owner_list_add(struct owner_list **list, struct owner_mention mention, uint32_t *number,
		   struct error *err)
{
	bool in_full = mention.kind != OWNER_UNKNOWN || *mention.cgroup;
	struct listed_owner key;

	*number = 0;
	if (!mention.id && !in_full && !*mention.name)
		return 0;
	if (!*list)
		*list = calloc(1, sizeof(**list));
	if (!*list)
		return fail_no_memory(err);
	key.id = mention.id;
	if (!mention.id)
		describe(&key.owner, mention);
	struct listed_owner *const *found = tfind(&key, &(*list)->tree, compare);
	if (!found && (*list)->count == OWNER_LIST_MAX)
		return 0;
	struct listed_owner *entry = found ? *found : insert(*list, &key);
	if (!entry)
		return fail_no_memory(err);
	/* In a part of a file, the row that says the most need not be the first. */
	if (mention.id && (!found || in_full))
		describe(&entry->owner, mention);
	*number = entry->number;
	return 0;
}

void owner_list_free(struct owner_list *list)
{
	if (list)
		tdestroy(list->tree, free);
	free(list);
}

static struct owner find(const void *context, uint32_t number)
{
	const struct owner_list *list = context;

	return list && number && number <= list->count ? list->entries[number - 1]->owner
						       : OWNER_NOT_KNOWN;
}

struct owner_source owner_list_source(const struct owner_list *list)
{
	return (struct owner_source){find, list};
}
