#include "agent/trace/readers.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/disk/sysfs.h"
#include "base/log.h"

static int share_counters(struct readers *readers, struct error *err)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), 0) < 0)
		return fail(err, "getrandom: %m");
	int fd = helper_counters_fd(readers->helper, err);
	if (fd < 0)
		return -1;
	void *counters = mmap(NULL, COUNTERS_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	if (counters == MAP_FAILED) {
		error_format(err, "cannot map the counters: %m");
		close(fd);
		return -1;
	}
	readers->counters = counters;
	readers->counters_fd = fd;
	readers->board.board->counters_id = id | 1;
	return 0;
}

int readers_open(struct readers *readers, const struct helper *helper, int run_dir, gid_t group,
		 struct error *err)
{
	readers->helper = helper;
	if (board_file_open(&readers->board, run_dir, group, err) < 0)
		return -1;
	/* Freezing a map stops system calls from writing it, but not a BPF program that has it. */
	if (strcmp(sysfs_read("/proc/sys/kernel/unprivileged_bpf_disabled").text, "0") != 0)
		return share_counters(readers, err);
	log_line(
		"any user may load BPF programs here, so readers get no counters and their estimates are older; set kernel.unprivileged_bpf_disabled=2 and restart");
	return 0;
}

void readers_close(struct readers *readers)
{
	board_file_close(&readers->board);
	if (!readers->counters)
		return;
	munmap((void *)readers->counters, COUNTERS_BYTES);
	close(readers->counters_fd);
}

bool readers_check(struct readers *readers)
{
	bool attached = board_file_has_readers(&readers->board);
	bool wanted = attached && readers->counters;
	struct error ignored; /* it is tried again at the next call */

	readers->attached = attached;
	if (wanted == (readers->counting_id != 0) ||
	    helper_set_counting(readers->helper, wanted, &ignored) < 0)
		return false;
	readers->counting_id = wanted ? readers->board.board->counters_id : 0;
	return true;
}
