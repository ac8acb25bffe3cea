/* The parts of telling a dead disk that need no disk. */
#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

#include "agent/disk/controller.h"
#include "agent/helper/space.h"
#include "agent/hotplug/vanished.h"
#include "agent/learn/history.h"
#include "base/clock.h"
#include "base/errand.h"
#include "base/log.h"
#include "base/text.h"
#include "tests/support/support.h"

TestSuite(dead_disk, .init = enter_scratch, .fini = leave_scratch);

static int attribute(const char *text)
{
	int fd = text ? open(".", O_TMPFILE | O_RDWR, 0600) : -1;

	if (text)
		dprintf(fd, "%s\n", text);
	return fd;
}

Test(dead_disk, a_disk_is_unresponsive_only_if_no_path_takes_io)
{
	static const struct {
		const char *paths[2][2], *fault;
	} cases[] = {
		{{{"live"}}, ""},
		{{{"resetting"}}, "resetting"},
		{{{"connecting"}}, "connecting"},
		{{{"dead"}}, "dead"},
		{{{"resetting"}, {"live", "non-optimized"}}, ""},
		{{{"resetting"}, {"live", "inaccessible"}}, "no path"},
		{{{NULL}}, "no path"},
		{{{"running", "running"}}, ""},
		{{{"running", "recovery"}}, "blocked"},
		{{{"blocked", "running"}}, "blocked"},
		{{{"transport-offline", "running"}}, "offline"},
		{{{"Connected"}}, ""},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct controller controller = {.multipath = true};

		for (size_t path = 0; path < 2 && cases[i].paths[path][0]; path++)
			controller.paths[controller.count++] =
				(struct controller_path){attribute(cases[i].paths[path][0]),
							 attribute(cases[i].paths[path][1])};
		const char *fault = controller_fault(&controller);
		cr_assert_str_eq(fault ? fault : "", cases[i].fault, "case %zu", i);
		controller_close(&controller);
	}
	cr_assert_null(controller_fault(&(struct controller){0}));
}

Test(dead_disk, nuse_is_a_fill_level_only_with_thin_provisioning)
{
	uint8_t identity[4096] = {[0] = 200, [8] = 100, [16] = 25, [24] = 0xfe};

	cr_assert_eq(space_of_identity(identity).size, 0);
	identity[24] = 1;
	cr_assert(space_of_identity(identity).used == 25 &&
		  space_of_identity(identity).size == 100);
}

Test(dead_disk, a_partition_is_not_taken_for_another_disks)
{
	cr_assert(usage_is_part_of("sda", "sda") && usage_is_part_of("sda12", "sda") &&
		  usage_is_part_of("nvme0n1p2", "nvme0n1"));
	cr_assert(!usage_is_part_of("sdaa", "sda") && !usage_is_part_of("sdap1", "sda") &&
		  !usage_is_part_of("nvme0n12", "nvme0n1") && !usage_is_part_of("loop1p", "loop1"));
}

Test(dead_disk, any_mount_point_becomes_utf8_that_json_takes)
{
	struct random random = {5};
	char from[400], to[USAGE_POINT_BYTES];
	iconv_t check = iconv_open("UTF-32", "UTF-8");

	text_copy_printable(to, sizeof(to),
			    "/d\xc3\xa4t\xe2\x82\xac\t\xc0\x80\xed\xa0\x80\xc2\x9b");
	cr_assert_str_eq(to, "/d\xc3\xa4t\xe2\x82\xac????????");
	for (int round = 0; round < 2000; round++) {
		uint32_t wide[USAGE_POINT_BYTES + 1];

		for (size_t i = 0; i < sizeof(from); i++)
			from[i] =
				(char)(i + 1 == sizeof(from) ? 0
							     : 0x70 + random_below(&random, 0x90));
		text_copy_printable(to, sizeof(to), from);
		char *in = to, *out = (char *)wide;
		size_t left = strlen(to), room = sizeof(wide);
		cr_assert(iconv(check, &in, &left, &out, &room) == 0 && left == 0);
	}
	iconv_close(check);
}

static void ignore_line(const char *line)
{
}

Test(dead_disk, the_list_of_the_vanished_is_bounded_in_size_and_in_time)
{
	static struct events events = EVENTS_INITIALIZER;
	static struct disk_usage usage;
	struct vanished_list list;
	struct disk disk = {"sda"};

	log_divert(ignore_line);
	vanished_init(&list, &events);
	for (int i = 0; i < VANISHED_MOST + 10; i++) {
		snprintf(disk.id.text, sizeof(disk.id.text), "serial:%d", i);
		disk.placed = disk.id;
		vanished_add(&list, &disk, &usage, "open", i);
	}
	cr_assert(list.count == VANISHED_MOST && strcmp(list.disks[0]->id.text, "serial:10") == 0);
	vanished_note_return(&list, &disk);
	cr_assert_eq(list.count, VANISHED_MOST - 1);
	cr_assert(!vanished_expire(&list, VANISHED_KEPT_NS));
	list.disks[7]->in_use_ns = VANISHED_KEPT_NS;
	cr_assert(vanished_expire(&list, VANISHED_KEPT_NS + NS_PER_S) && list.count == 1);
	vanished_free(&list);
	events_free(&events);
}

Test(dead_disk, a_learner_that_is_kept_from_the_cpu_holds_up_no_io, .timeout = 60)
{
	struct history history;
	struct io io = {0};

	cr_assert(history_init(&history));
	pthread_mutex_lock(&history.lock);
	history_add(&history, &io, 1);
	pthread_mutex_unlock(&history.lock);
	history_add(&history, &io, 1);
	cr_assert(history_added(&history) == 1 && history.last.lost);
	history_free(&history);
}

static void read_number(void *fd)
{
	cr_assert_eq(read(*(int *)fd, fd, sizeof(int)), sizeof(int));
}

Test(dead_disk, an_errand_that_is_late_can_be_left_and_come_back_to)
{
	int ends[2], number = 42;

	cr_assert_eq(pipe(ends), 0);
	struct errand *errand = errand_start(read_number, &ends[0], sizeof(int));
	cr_assert_null(errand_result(errand, clock_now_ns() + 10 * NS_PER_MS));
	cr_assert_eq(write(ends[1], &number, sizeof(number)), sizeof(number));
	cr_assert_eq(*(const int *)errand_result(errand, clock_now_ns() + 60 * NS_PER_S), number);
	errand_drop(errand);
}
