#include "agent/trace/owner_table.h"

#include <string.h>

#include "base/text.h"
#include "bpf/owners.h"

#define SHORTENED "..."

_Static_assert((int)OWNERS_PROCESS == OWNER_PROCESS && (int)OWNERS_KERNEL == OWNER_KERNEL &&
		       (int)OWNERS_WRITEBACK == OWNER_WRITEBACK,
	       "one numbering");
_Static_assert(OWNERS_PATH_BYTES == OWNER_CGROUP_BYTES, "a whole path fits");

/* Returns false if its place has gone to another owner, or does so meanwhile. */
static bool copy_text(struct owner_text *copy, const struct owner_table *table, uint32_t number)
{
	const struct owner_text *text = &table->texts[number % OWNERS_PLACES];

	if (!number || __atomic_load_n(&text->number, __ATOMIC_ACQUIRE) != number)
		return false;
	for (size_t i = 0; i < sizeof(*copy); i++)
		((char *)copy)[i] = __atomic_load_n((const char *)text + i, __ATOMIC_ACQUIRE);
	return __atomic_load_n(&text->number, __ATOMIC_ACQUIRE) == number;
}

/*
 * Joins the names from the last to the first. Of a path that is too long, the end is kept, as that
 * is what names a container.
 */
static void join_path(char path[OWNER_CGROUP_BYTES], const struct owner_text *text)
{
	size_t bytes = text->path_bytes < OWNERS_PATH_BYTES ? text->path_bytes : OWNERS_PATH_BYTES;
	char joined[OWNER_CGROUP_BYTES] = "", *start = joined + sizeof(joined) - 1;
	bool whole = bytes == 0;

	for (size_t at = 0, length; at < bytes && !whole; at += length + 1) {
		length = strnlen(text->path + at, bytes - at);
		whole = length == 0;
		if (whole || length + 1 + strlen(SHORTENED) > (size_t)(start - joined))
			break;
		start = memcpy(start - length, text->path + at, length);
		*--start = '/';
	}
	if (!whole)
		start = memcpy(start - strlen(SHORTENED), SHORTENED, sizeof(SHORTENED) - 1);
	text_copy_printable(path, OWNER_CGROUP_BYTES, bytes && !*start ? "/" : start);
}

static struct owner find(const void *table, uint32_t number)
{
	struct owner_text text;

	if (!copy_text(&text, table, number))
		return OWNER_NOT_KNOWN;
	struct owner owner = {text.kind};
	text.name[sizeof(text.name) - 1] = '\0';
	text_copy_printable(owner.name, sizeof(owner.name), *text.name ? text.name : "?");
	join_path(owner.cgroup, &text);
	return owner;
}

struct owner_source owner_table_source(const struct helper *helper)
{
	return (struct owner_source){find, helper->owners};
}
