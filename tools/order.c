#include "tools/order.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/disk/stack.h"
#include "agent/serve/control_client.h"

static void add_name(void *names, const char *name)
{
	json_object_array_add(names, json_object_new_string(name));
}

/* Only /dev is looked at, since a mount point may lead to a disk that hangs. */
static void add_disks(json_object *names, const char *text, unsigned walk)
{
	size_t before = json_length(names);
	struct stat node;

	if (strncmp(text, "/dev/", 5) == 0 && stat(text, &node) == 0 && S_ISBLK(node.st_mode))
		stack_each_leaf_of(stack_name_of(node.st_rdev).text, walk, add_name, names);
	else if (!strpbrk(text, "/."))
		stack_each_leaf_of(text, walk, add_name, names);
	if (json_length(names) == before)
		add_name(names, text);
}

json_object *order_new(const char *kind, const struct text_list *disks, unsigned walk)
{
	json_object *request = json_object_new_object(), *names = json_object_new_array();

	json_put_text(request, "order", kind);
	json_object_object_add(request, "disks", names);
	for (int i = 0; i < disks->count; i++)
		add_disks(names, disks->items[i], walk);
	return request;
}

/* NULL if no line comes, which `silence` then explains, or if it has an error. */
static json_object *read_answer(FILE *stream, const char *silence, struct error *err)
{
	char *line = NULL;
	size_t room = 0;
	json_object *answer = getline(&line, &room, stream) > 0 ? json_tokener_parse(line) : NULL;

	free(line);
	if (answer && !json_at(answer, "/error"))
		return answer;
	error_format(err, "%s", answer ? json_text_at(answer, "/error") : silence);
	json_object_put(answer);
	return NULL;
}

json_object *order_send(const char *run_dir, json_object *request, struct error *unstored,
			struct error *err)
{
	FILE *stream = control_request(
		run_dir, json_object_to_json_string_ext(request, JSON_C_TO_STRING_PLAIN), true,
		err);

	json_object_put(request);
	if (!stream)
		return NULL;
	json_object *answer = read_answer(
		stream, "the agent did not answer; it may be stopped, stuck or of an older version",
		err);
	if (answer && unstored) {
		*unstored = (struct error){""};
		json_object_put(read_answer(stream, "the state directory has stalled", unstored));
	}
	fclose(stream);
	return answer;
}
