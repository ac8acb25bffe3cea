#include <criterion/criterion.h>
#include <string.h>

#include "agent/serve/exposition.h"

Test(exposition, a_vanished_disk_is_named_with_its_mounts)
{
	json_object *status = json_tokener_parse(
		"{\"version\": \"1\", \"kernels\": \"portable\", \"vanished\": [{\"id\": \"wwid:1\","
		"\"name\": \"sda\", \"mounts\": [\"/a\", \"/b\\\"\"], \"why\": \"mounted\"}]}");
	char *text = exposition_of(status);

	cr_assert(strstr(text, "\nblkcast_disk_vanished{disk=\"wwid:1\",name=\"sda\","
			       "mounts=\"/a, /b\\\"\",why=\"mounted\"} 1\n"),
		  "%s", text);
	free(text);
	json_object_put(status);
}
