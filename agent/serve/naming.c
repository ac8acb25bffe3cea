#include "agent/serve/naming.h"

#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r\n"

struct name_text name_tidy(const char *text)
{
	struct name_text name, printable;

	snprintf(name.text, sizeof(name.text), "%s", text + strspn(text, BLANKS));
	for (size_t end = strlen(name.text); end > 1 && strchr(BLANKS "/", name.text[end - 1]);)
		name.text[--end] = '\0';
	text_copy_printable(printable.text, sizeof(printable.text), name.text);
	return printable;
}

static bool is_called(const char *text, const char *name, const char *id)
{
	size_t folder = strncmp(text, "/dev/", 5) == 0 ? 5 : 0;

	return (*id && strcmp(text, id) == 0) || usage_is_part_of(text + folder, name);
}

bool name_means_disk(const struct name_text *name, struct presence *presence,
		     const struct traced_disk *disk, bool serving)
{
	return is_called(name->text, disk->info.name, disk->info.id.text) ||
	       presence_has_mount(presence, disk, name->text, serving);
}

bool name_means_entry(const struct name_text *name, json_object *entry)
{
	json_object *mounts = json_at(entry, "/mounts");

	for (size_t i = 0; i < json_length(mounts); i++)
		if (strcmp(json_object_get_string(json_object_array_get_idx(mounts, i)),
			   name->text) == 0)
			return true;
	return is_called(name->text, json_text_at(entry, "/name"), json_text_at(entry, "/id"));
}
