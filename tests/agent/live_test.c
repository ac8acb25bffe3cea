/* Real probes on a loop device of the test's own. */
#include <bpf/bpf.h>
#include <errno.h>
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
#include "base/clock.h"
#include "client/lookup.h"
#include "model/latency/replay.h"
#include "tests/support/support.h"

#define MAX_LOOKS 200000

static struct helper helper;
static struct disk_paths paths;
static char device[32];

/* The loop clears itself when the test's process ends. */
static void start_helper(struct helper_settings settings)
{
	struct error err;

	require_root();
	assert_ok(helper_start(&helper, settings, &err));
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

static void start_tracing(uint32_t ring_bytes)
{
	start_helper((struct helper_settings){ring_bytes});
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
	struct trace_encoder encoder = {0};
	char row[TRACE_MAX_ROW_BYTES];

	for (struct io io; monitor_take_rows(monitor, &io, 1);)
		fwrite(row, 1, trace_encode(&encoder, &io, row), file);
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

/* What a reader was told, and how many events the agent and the probes had counted by then. */
struct answer {
	int64_t look_ns, asked_ns;
	struct counter_totals looked, asked;
	float expected_ns;
};

static struct blkcast *attach_reader(struct readers *readers)
{
	struct blkcast *client;
	struct error err;

	assert_ok(readers_open(readers, &helper, open(".", O_RDONLY), getgid(), &err));
	if (!readers->counters)
		cr_skip_test("kernel.unprivileged_bpf_disabled is 0, so no counters are shared");
	cr_assert_eq(blkcast_open(".", &client), 0);
	cr_assert(blkcast_map_over(client->counters, COUNTERS_BYTES, readers->counters_fd));
	client->counters_id = readers->board.board->counters_id;
	cr_assert(readers_check(readers));
	return client;
}

static size_t ask_live(struct monitor *monitor, struct blkcast *client, struct answer *answers)
{
	uint32_t index = monitor_board_slot(monitor);
	const struct board_slot *slot = &client->board->slots[index];
	const struct disk_counters *counters = &client->counters[index];
	struct blkcast_disk disk;
	FILE *file = fopen("t.csv", "w");
	pid_t fio = start_fio();
	size_t count = 0;

	cr_assert_eq(blkcast_find_path(device, &disk), 0);
	fputs(TRACE_HEADER, file);
	for (unsigned step = 0; waitpid(fio, NULL, WNOHANG) == 0; step++) {
		monitor_step(monitor);
		record_rows(monitor, file);
		usleep(step % 200);
		const struct board_report *report = &slot->reports[slot->published % 2];
		struct answer answer = {report->snapshot.time_ns, 0, report->snapshot.totals,
					counters_totals(counters)};
		answer.asked_ns = clock_now_ns();
		struct lookup found;
		blkcast_lookup(&found, client, disk, &(struct lookup_query){answer.asked_ns, 8192});
		answer.expected_ns = found.expected_ns;
		struct counter_totals after = counters_totals(counters);
		if (count < MAX_LOOKS && report->counters_id && report->head_id &&
		    report->has_snapshot && memcmp(&after, &answer.asked, sizeof(after)) == 0)
			answers[count++] = answer;
	}
	monitor_step(monitor);
	monitor_flush(monitor);
	record_rows(monitor, file);
	fclose(file);
	return count;
}

/* Returns NaN unless the replay has the same events, which it may lack if one was under way. */
static float replay_answer(struct forecaster *forecaster, struct replay *agent,
			   struct replay *probes, const struct answer *answer)
{
	const struct window *current = replay_until(probes, answer->asked_ns);
	struct counter_totals now = counters_totals(&current->counters);
	struct snapshot snapshot;
	struct disk_now disk;

	forecaster_look(forecaster, replay_until(agent, answer->look_ns), answer->look_ns,
			&snapshot);
	if (memcmp(&snapshot.totals, &answer->looked, sizeof(answer->looked)) != 0 ||
	    memcmp(&now, &answer->asked, sizeof(answer->asked)) != 0)
		return NAN;
	blkcast_estimate_disk(&disk, &snapshot, &current->counters, answer->asked_ns);
	return blkcast_estimate_ns(latency_model_head(forecaster_model(forecaster)), &snapshot,
				   &disk,
				   &(struct estimate_query){answer->asked_ns, 8192,
							    snapshot.usual_ns[size_class(8192)]});
}

Test(live, a_reader_and_a_replay_compute_the_same_latency_from_the_same_events)
{
	static struct answer answers[MAX_LOOKS];
	static struct readers readers;
	struct trace trace = made_up_trace(6000, 1, true);
	struct latency_model *model = quick_model(trace, 1);
	size_t compared = 0, same = 0, ahead_of_the_agent = 0;
	struct error err;

	trace_free(&trace);
	start_tracing(16 << 20);
	struct blkcast *client = attach_reader(&readers);
	struct monitor *monitor = monitor_new(&helper, &readers, &paths,
					      (struct monitor_limits){1 << 17, 1 << 17}, &err);
	assert_ok(monitor_offer(monitor, model, &err));
	assert_ok(board_file_link(
		&readers.board,
		&(struct board_entry){basename(device), monitor_board_slot(monitor)}, 1, &err));
	size_t count = ask_live(monitor, client, answers);
	assert_ok(trace_load(&trace, "t.csv", &err));
	struct forecaster *forecaster = forecaster_new(model, &err);
	struct replay *agent = replay_new(trace), *probes = replay_new(trace);
	for (const struct answer *answer = answers; answer < answers + count; answer++) {
		float replayed_ns = replay_answer(forecaster, agent, probes, answer);

		if (isnan(replayed_ns))
			continue;
		compared++;
		same += replayed_ns == answer->expected_ns;
		ahead_of_the_agent += answer->looked.issued[0] != answer->asked.issued[0];
	}
	cr_assert(compared > 100 && ahead_of_the_agent > 20 && same >= compared * 9 / 10,
		  "%zu of %zu are the same", same, compared);
	replay_free(agent);
	replay_free(probes);
	forecaster_free(forecaster);
	latency_model_free(model);
	trace_free(&trace);
	monitor_free(monitor);
	blkcast_close(client);
	readers_close(&readers);
}

static void read_device(void)
{
	_Alignas(4096) static char block[4096];
	int disk = open(device, O_RDONLY | O_DIRECT);

	cr_assert_eq(read(disk, block, sizeof(block)), sizeof(block));
	close(disk);
}

Test(live, the_counters_run_only_for_a_reader_and_not_even_root_can_write_them)
{
	static struct readers readers;
	struct disk_counters zeroes = {0};
	struct error err;
	uint32_t index;

	start_tracing(1 << 16);
	struct blkcast *client = attach_reader(&readers);
	assert_ok(helper_open_ring(&helper, &index, &err));
	assert_ok(helper_route(&helper, index, &paths, &err));
	const volatile __u64 *issued = &readers.counters[index].issued[IO_READ];
	read_device();
	cr_assert_geq(*issued, counters_amount(1, 4096));

	cr_assert_eq(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, readers.counters_fd, 0), MAP_FAILED);
	cr_assert_eq(mprotect((void *)client->counters, 4096, PROT_READ | PROT_WRITE), -1);
	cr_assert_eq(bpf_map_update_elem(readers.counters_fd, &index, &zeroes, BPF_ANY), -EPERM);

	blkcast_close(client);
	cr_assert(readers_check(&readers));
	uint64_t before = *issued;
	read_device();
	cr_assert_eq(*issued, before);
	readers_close(&readers);
}

Test(live, an_audit_frees_a_finished_request_and_shows_no_kernel_address)
{
	struct event events[64];
	struct ring ring;
	struct error err;
	void *block = aligned_alloc(4096, 4096);

	start_tracing(1 << 16);
	int disk = open(device, O_WRONLY | O_DIRECT);
	assert_ok(ring_open(&ring, &helper, NULL, &err));
	uint32_t index = ring.index;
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
		assert_ok(helper_audit(&helper, index, &request, 1, &err));
		count = ring_read(&ring, events, COUNT_OF(events));
	}
	cr_assert(count && events[count - 1].kind == EVENT_FREE &&
		  events[count - 1].request == request);
	ring_close(&ring);
	free(block);
}

/* Or, if the last completion at its address was missed, it would be taken for a failover. */
Test(live, the_end_of_a_flush_sequence_is_no_completion)
{
	struct event events[256];
	struct ring ring;
	struct error err;
	size_t frees = 0;

	start_tracing(1 << 16);
	int disk = open(device, O_WRONLY);
	assert_ok(ring_open(&ring, &helper, NULL, &err));
	assert_ok(helper_route(&helper, ring.index, &paths, &err));
	for (int i = 0; i < 20; i++)
		cr_assert_eq(fsync(disk), 0);
	size_t count = ring_read(&ring, events, COUNT_OF(events));
	for (const struct event *event = events; event < events + count; event++) {
		cr_assert_not(event->op == IO_WRITE && event->kind == EVENT_COMPLETE);
		frees += event->op == IO_WRITE && event->kind == EVENT_FREE;
	}
	cr_assert_gt(frees, 0);
	ring_close(&ring);
}

static struct ring_pool pool;

static void open_borrowing_ring(struct ring *ring, uint32_t own_bytes)
{
	struct error err;

	start_helper((struct helper_settings){own_bytes, .large_ring_bytes = 8 * own_bytes});
	ring_pool_init(&pool, &helper);
	assert_ok(ring_open(ring, &helper, &pool, &err));
	assert_ok(helper_route(&helper, ring->index, &paths, &err));
}

/* Returns how many large rings there are then. */
static size_t supply_for(size_t disks)
{
	struct error err;
	size_t count = 0;

	for (int result; (result = ring_pool_supply(&pool, disks, &err));)
		assert_ok(result);
	for (size_t number = 0; number < MAX_LARGE_RINGS; number++)
		count += pool.slots[number] != NULL;
	return count;
}

/* Each read's size tells its place in the series. */
struct series {
	pthread_t thread;
	_Atomic pid_t tid;
	atomic_size_t made, seen, out_of_order;
	atomic_bool stop;
};

static size_t bytes_at(size_t place)
{
	return 512 * (1 + place % 7);
}

static void make_reads(struct series *series, size_t count)
{
	_Alignas(4096) char block[4096];
	int disk = open(device, O_RDONLY | O_DIRECT);

	series->tid = gettid();
	while (count-- && pread(disk, block, bytes_at(series->made++), 0) > 0)
		;
	close(disk);
}

static void check_events(struct ring *ring, struct series *all, size_t series_count)
{
	struct event events[100];

	for (size_t count; (count = ring_read(ring, events, COUNT_OF(events)));)
		for (const struct event *event = events; event < events + count; event++)
			for (struct series *series = all; series < all + series_count; series++)
				if (event->kind == EVENT_ISSUE && event->tid == series->tid)
					series->out_of_order +=
						event->bytes != bytes_at(series->seen++);
}

Test(live, a_ring_that_nobody_reads_borrows_a_spare_and_loses_events_only_without_one)
{
	struct series series = {0};
	struct ring ring;

	open_borrowing_ring(&ring, 1 << 16);
	size_t own_ios = ring.slot_count / 2;
	for (int round = 0; round < 2; round++) {
		cr_assert_eq(supply_for(1), 1);
		make_reads(&series, 7 * own_ios);
		ring_want_large(&ring, false);
		check_events(&ring, &series, 1);
		cr_assert(series.seen == series.made && !series.out_of_order);
		cr_assert(ring_number(ring.cursor) && ring_lost_events(&ring) == 0);
		/* It stays while an event is waiting in it. */
		make_reads(&series, 1);
		ring_want_large(&ring, false);
		cr_assert_neq(ring_number(ring.cursor), 0);
		check_events(&ring, &series, 1);
		ring_want_large(&ring, false);
		cr_assert_eq(ring_number(ring.cursor), 0);
	}
	make_reads(&series, own_ios);
	uint64_t lost_in_own = ring_lost_events(&ring);
	cr_assert_gt(lost_in_own, 0);
	check_events(&ring, &series, 1);

	cr_assert_eq(supply_for(1), 1);
	make_reads(&series, 9 * own_ios);
	uint64_t lost = ring_lost_events(&ring);
	cr_assert(lost > lost_in_own && lost - lost_in_own < 3 * own_ios);
	check_events(&ring, &series, 1);
	make_reads(&series, own_ios);
	cr_assert_eq(ring_lost_events(&ring), lost);

	ring_close(&ring);
	cr_assert_eq(supply_for(32), 4);
	cr_assert_eq(supply_for(0), 0);
}

/* It waits for the reader, so that no ring fills however the threads are scheduled. */
static void *keep_reading(void *context)
{
	struct series *series = context;

	while (!series->stop)
		if (series->made - series->seen < 2000)
			make_reads(series, 100);
		else
			usleep(100);
	return NULL;
}

Test(live, events_stay_in_order_while_the_head_moves_between_rings)
{
	struct series all[3] = {0};
	struct ring ring;

	open_borrowing_ring(&ring, 1 << 19);
	for (size_t i = 0; i < COUNT_OF(all); i++)
		cr_assert_eq(pthread_create(&all[i].thread, NULL, keep_reading, &all[i]), 0);
	for (unsigned move = 0; move < 60; move++) {
		bool large = move % 2 == 0;

		if (large)
			supply_for(1);
		while ((ring_number(ring.cursor) != 0) != large) {
			check_events(&ring, all, COUNT_OF(all));
			ring_want_large(&ring, large);
		}
		usleep(1000);
	}
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		all[i].stop = true;
		pthread_join(all[i].thread, NULL);
	}
	check_events(&ring, all, COUNT_OF(all));
	for (size_t i = 0; i < COUNT_OF(all); i++)
		cr_assert(all[i].seen == all[i].made && all[i].made && !all[i].out_of_order);
	cr_assert_eq(ring_lost_events(&ring), 0);
	ring_close(&ring);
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
	assert_fails(helper_audit(&helper, 0, request.requests, 1, &err) < 0, "no ring");
	assert_fails(helper_open_large_ring(&helper, &request.ring, &err) < 0, "no more large");
	assert_fails(helper_close_large_ring(&helper, UINT32_MAX, &err) < 0, "no large ring");
	assert_fails(helper_space(&helper, JOB_NVME_SPACE, "nvme0/../null", &space, &err) < 0,
		     "not an NVMe namespace");
	int64_t pause_ns;
	assert_fails(helper_md_flag(&helper, JOB_MD_SET, "md0", "sda", &pause_ns, &err) < 0,
		     "was not asked for");
	assert_fails(helper_md_flag(&helper, JOB_MD_CLEAR, "md0/../../x", "sda", &pause_ns, &err) <
			     0,
		     "not a running RAID1");
	assert_ok(helper_space(&helper, JOB_FS_SPACE, "/tmp", &space, &err));
	cr_assert_gt(space.size, 0);
}

static size_t scattered_among(struct monitor *monitor, size_t reads)
{
	size_t scattered = 0, rows = 0;

	for (int step = 0; rows < reads && step < 5000; step++, usleep(1000)) {
		monitor_step(monitor);
		for (struct io io; monitor_take_rows(monitor, &io, 1); rows++)
			scattered += io.scattered;
	}
	return scattered;
}

Test(live, reads_far_from_the_last_few_are_marked)
{
	static _Alignas(4096) char page[4096];
	struct random random = {1};
	struct error err;

	start_tracing(1 << 20);
	struct monitor *monitor =
		monitor_new(&helper, NULL, &paths, (struct monitor_limits){1024, 1024}, &err);
	cr_assert_not_null(monitor, "%s", err.text);
	int disk = open(device, O_RDONLY | O_DIRECT);
	for (off_t i = 0; i < 400; i++)
		cr_assert_eq(pread(disk, page, 4096, (i % 2 ? 18 << 20 : 0) + i * 16384), 4096);
	cr_assert_lt(scattered_among(monitor, 400), 40, "two sequential readers");
	for (int i = 0; i < 400; i++)
		cr_assert_eq(pread(disk, page, 4096, (off_t)random_below(&random, 8192) * 4096),
			     4096);
	cr_assert_gt(scattered_among(monitor, 400), 200);
	close(disk);
	monitor_free(monitor);
}
