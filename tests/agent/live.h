/* Real probes on a loop device of the test's own. */
#ifndef TESTS_AGENT_LIVE_H
#define TESTS_AGENT_LIVE_H

#include <fcntl.h>
#include <linux/loop.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/disk/sysfs.h"
#include "agent/trace/ring.h"
#include "tests/support/support.h"

static struct helper helper;
static struct disk_paths paths;
static char device[32];

/* The loop clears itself when the test's process ends. */
static inline void start_helper(struct helper_settings settings)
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

static inline void start_tracing(uint32_t ring_bytes)
{
	start_helper((struct helper_settings){ring_bytes});
}

static inline void stop_tracing(void)
{
	helper_stop(&helper);
	leave_scratch();
}

#endif
