/* The files in the state directory of release 0.1.0 that no command prints. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/steer/flag_record.h"
#include "model/slowness/old_baseline.h"
#include "tests/support/support.h"

#define DISKS "tests/release/state/disks"

/* Nine digits give a float back exactly. Cells that are all zero are left out. */
static void print_baseline(FILE *out, const struct old_baseline *usual)
{
	fprintf(out, "event_open %.0f\nseconds %.9g\nflow %.9g %.9g %.9g\n", usual->event_open,
		usual->seconds, usual->flow[0], usual->flow[1], usual->flow[2]);
	for (size_t cell = 0; cell < OLD_CELLS; cell++)
		if (usual->weight[cell] != 0 || usual->log_latency[cell] != 0 ||
		    usual->log_work[cell] != 0)
			fprintf(out,
				"class %zu depth %zu weight %.9g log_latency %.9g log_work %.9g\n",
				cell / OLD_DEPTHS, cell % OLD_DEPTHS, usual->weight[cell],
				usual->log_latency[cell], usual->log_work[cell]);
}

Test(release, the_baseline_opens_whole)
{
	struct old_baseline stored;
	struct error err;
	char *found = NULL;
	size_t size;

	struct safetensors *file =
		safetensors_load(DISKS "/loop__emulated_ssd_7-0f8f7756-baseline.safetensors", &err);
	assert_ok(old_baseline_get(&stored, file, 1, &err));
	safetensors_free(file);
	FILE *out = open_memstream(&found, &size);
	cr_assert_not_null(out);
	print_baseline(out, &stored);
	fclose(out);
	char *released = read_file("tests/release/answers/baseline.txt", &size);
	cr_assert_str_eq(found, released);
	free(released);
	free(found);
}

Test(release, the_md_flags_open_whole)
{
	static const struct flag_key released[] = {
		{"3f2a9c10-5b7e-41d8-a6c3-0e9d8b7a6f51", 0, 305419896},
		{"3f2a9c10-5b7e-41d8-a6c3-0e9d8b7a6f51", 2, 4023233417},
		{"c0ffee00-1111-4222-8333-444455556666", 1, 7},
	};
	struct state_dir dir = {open(DISKS, O_RDONLY | O_DIRECTORY), DISKS};
	struct flag_record record;
	struct error err;

	assert_ok(flag_record_load(&record, &dir, &err));
	cr_assert_eq(record.count, COUNT_OF(released));
	for (size_t i = 0; i < COUNT_OF(released); i++) {
		const struct flag_key *found =
			flag_record_find(&record, released[i].uuid, released[i].slot);

		cr_assert_not_null(found);
		cr_assert_eq(found->disk, released[i].disk);
	}
}
