/* Real probes on a loop device of the test's own. */
#include <fcntl.h>
#include <linux/loop.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/disk/sysfs.h"
#include "agent/trace/monitor.h"
#include "agent/trace/ring.h"
#include "model/latency/replay.h"
#include "tests/support/support.h"

#define MAX_LOOKS 200000

static struct helper helper;
static struct disk_paths paths;
static char device[32];

/* The loop clears itself when the test's process ends. */
static void start_tracing(uint32_t ring_bytes)
{
	struct error err;

	require_root();
	assert_ok(helper_start(&helper, (struct helper_settings){ring_bytes}, &err));
	int file = memfd_create("disk", 0), control = open("/dev/loop-control", O_RDWR),
	    configured = -1;
	struct loop_config config = {.fd = (uint32_t)file, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
	cr_assert_eq(ftruncate(file, 32 << 20), 0);
	for (int try = 0; configured < 0 && try < 20; try++) {
		snprintf(device, sizeof(device), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
		configured = ioctl(open(device, O_RDWR | O_CLOEXEC), LOOP_CONFIGURE, &config);
	}
	cr_assert_eq(configured, 0);
	paths.diskseqs[0] = sysfs_number("/sys/block/%s/diskseq", basename(device));
}

static void stop_tracing(void)
{
	helper_stop(&helper);
	leave_scratch();
}

TestSuite(live, .init = enter_scratch, .fini = stop_tracing, .timeout = 120);

static pid_t start_fio(void)
{
	char *argv[] = {
		"fio",		"--name=load",	     "--filename",	 device,
		"--direct=1",	"--ioengine=libaio", "--iodepth=8",	 "--numjobs=3",
		"--rw=randrw",	"--bsrange=4k-64k",  "--fsync=200",	 "--number_ios=20000",
		"--io_size=1T", "--norandommap",     "--output=fio.log", NULL};
	pid_t fio;

	cr_assert_eq(posix_spawnp(&fio, "fio", NULL, NULL, argv, environ), 0);
	return fio;
}

static unsigned long digest(const struct window *window, int64_t now_ns)
{
	float features[FEATURES_MAX];

	features_fill(window, DEFAULT_HISTORY, now_ns, features);
	return crc32_z(0, (const Bytef *)features, features_count(DEFAULT_HISTORY) * sizeof(float));
}

static void record_rows(struct monitor *monitor, FILE *file)
{
	char row[TRACE_MAX_ROW_BYTES];

	for (struct io io; monitor_take_rows(monitor, &io, 1);)
		fwrite(row, 1, trace_format_row(&io, row), file);
}

struct look {
	int64_t at_ns;
	unsigned long digest;
};

/* Steps the monitor under load, noting its features just after each step's last event. */
static size_t watch_live(struct monitor *monitor, struct look *looks, unsigned pause_us,
			 size_t *busy_looks)
{
	FILE *file = fopen("t.csv", "w");
	pid_t fio = start_fio();
	size_t count = 0;
	int status;

	fputs(TRACE_HEADER, file);
	for (unsigned step = 0; waitpid(fio, &status, WNOHANG) == 0; step++) {
		monitor_set_space(monitor, (uint16_t)(step % IO_SPACE_FULL));
		monitor_step(monitor);
		record_rows(monitor, file);
		const struct window *window = monitor_window(monitor);
		int64_t at_ns = monitor_last_event_ns(monitor) + 1;
		if (count < MAX_LOOKS && at_ns > (count ? looks[count - 1].at_ns : 1)) {
			looks[count++] = (struct look){at_ns, digest(window, at_ns)};
			*busy_looks += window->pending > 0;
		}
		usleep(step % 64 ? 20 : pause_us);
	}
	cr_assert_eq(status, 0);
	monitor_flush(monitor);
	record_rows(monitor, file);
	fclose(file);
	return count;
}

static struct monitor_status compare_live_with_replay(uint32_t ring_bytes, unsigned pause_us)
{
	struct look *looks = calloc(MAX_LOOKS, sizeof(*looks));
	size_t busy_looks = 0, different = 0;
	struct trace trace;
	struct error err;

	start_tracing(ring_bytes);
	struct monitor *monitor =
		monitor_new(&helper, NULL, &paths, (struct monitor_limits){1 << 17, 1 << 17}, &err);
	cr_assert_not_null(monitor, "%s", err.text);
	size_t count = watch_live(monitor, looks, pause_us, &busy_looks);
	assert_ok(trace_load(&trace, "t.csv", &err));
	struct replay *replay = replay_new(trace);
	for (size_t i = 0; i < count; i++)
		different += digest(replay_until(replay, looks[i].at_ns), looks[i].at_ns) !=
			     looks[i].digest;
	cr_assert_eq(different, 0, "%zu of %zu windows differ", different, count);
	cr_assert_gt(busy_looks, 20);

	struct monitor_status status = monitor_status(monitor);
	replay_free(replay);
	trace_free(&trace);
	monitor_free(monitor);
	free(looks);
	return status;
}

Test(live, a_replay_of_its_recording_builds_the_same_windows)
{
	struct monitor_status status = compare_live_with_replay(16 << 20, 20);

	cr_assert(status.lost == 0 && status.completed > 50000);
}

Test(live, and_does_so_across_ring_overflows)
{
	cr_assert_gt(compare_live_with_replay(1 << 16, 50000).lost, 0);
}

Test(live, an_audit_frees_a_finished_request_and_shows_no_kernel_address)
{
	struct event events[64];
	struct ring ring;
	struct error err;
	uint32_t index;
	void *block = aligned_alloc(4096, 4096);

	start_tracing(1 << 16);
	int fd = helper_open_ring(&helper, &index, &err), disk = open(device, O_WRONLY | O_DIRECT);
	assert_ok(fd);
	assert_ok(ring_open(&ring, fd, helper.ring_bytes, &err));
	assert_ok(helper_route(&helper, index, &paths, &err));
	cr_assert_eq(write(disk, memset(block, 0, 4096), 4096), 4096);
	const struct event *issue = events,
			   *end = events + ring_read(&ring, events, COUNT_OF(events));
	while (issue < end && issue->op != IO_WRITE)
		issue++;
	cr_assert(issue < end && issue->kind == EVENT_ISSUE && issue->bytes == 4096 &&
		  issue->tid != 0);
	cr_assert_neq(issue->request >> 48, 0xffff);

	/* The request is let go a moment after the write returns. */
	uint64_t request = issue->request;
	size_t count = 0;
	for (int try = 0; !(count && events[count - 1].kind == EVENT_FREE) && try < 100;
	     try++, usleep(10000)) {
		assert_ok(helper_audit(&helper, index, request, &err));
		count = ring_read(&ring, events, COUNT_OF(events));
	}
	cr_assert(count && events[count - 1].kind == EVENT_FREE &&
		  events[count - 1].request == request);
	ring_close(&ring);
	free(block);
}

Test(live, the_helper_refuses_what_is_not_its_job)
{
	struct helper_request request = {.job = 99};
	struct helper_reply reply;
	struct space space;
	struct error err;

	start_tracing(1 << 16);
	assert_fails(helper_ask(&helper, &request, &reply, NULL, &err) < 0, "no such job");
	request.job = JOB_FS_SPACE;
	memset(request.name, 'x', sizeof(request.name));
	assert_fails(helper_ask(&helper, &request, &reply, NULL, &err) < 0, "no such job");
	assert_fails(helper_route(&helper, UINT32_MAX, &paths, &err) < 0, "no ring");
	assert_fails(helper_audit(&helper, 0, 0, &err) < 0, "no ring");
	assert_fails(helper_space(&helper, JOB_NVME_SPACE, "nvme0/../null", &space, &err) < 0,
		     "not an NVMe namespace");
	int64_t pause_ns;
	assert_fails(helper_md_flag(&helper, "md0", "sda", true, &pause_ns, &err) < 0,
		     "was not asked for");
	assert_fails(helper_md_flag(&helper, "md0/../../x", "sda", false, &pause_ns, &err) < 0,
		     "not a running RAID1");
	assert_ok(helper_space(&helper, JOB_FS_SPACE, "/tmp", &space, &err));
	cr_assert_gt(space.size, 0);
}
