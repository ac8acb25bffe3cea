/* The probes, the tracer and a reader together. */
#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/trace/monitor.h"
#include "agent/trace/ring.h"
#include "base/clock.h"
#include "client/lookup.h"
#include "model/latency/replay.h"
#include "tests/agent/live.h"

#define MAX_LOOKS 200000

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

static size_t sequential_among(struct monitor *monitor, size_t reads)
{
	size_t sequential = 0, rows = 0;

	for (int step = 0; rows < reads && step < 5000; step++, usleep(1000)) {
		monitor_step(monitor);
		for (struct io io; monitor_take_rows(monitor, &io, 1); rows++) {
			cr_assert_neq(io.order, IO_ORDER_UNKNOWN);
			sequential += io.order == IO_SEQUENTIAL;
		}
	}
	cr_assert_geq(rows, reads);
	return sequential;
}

Test(live, reads_that_go_on_from_a_recent_one_are_sequential)
{
	static _Alignas(4096) char page[4096];
	struct error err;

	start_tracing(1 << 20);
	struct monitor *monitor =
		monitor_new(&helper, NULL, &paths, (struct monitor_limits){1024, 1024}, &err);
	cr_assert_not_null(monitor, "%s", err.text);
	int disk = open(device, O_RDONLY | O_DIRECT);
	for (off_t i = 0; i < 400; i++)
		cr_assert_eq(pread(disk, page, 4096, (i % 2 ? 18 << 20 : 0) + i / 2 * 4096), 4096);
	cr_assert_gt(sequential_among(monitor, 400), 390, "two readers");
	for (off_t i = 0; i < 400; i++)
		cr_assert_eq(pread(disk, page, 4096, (4 << 20) + i * 8192), 4096);
	cr_assert_lt(sequential_among(monitor, 400), 5, "every other page");
	close(disk);
	monitor_free(monitor);
}
