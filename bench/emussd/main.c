/*
 * A child serves the drive, and this process holds a loop device on it. The mount is detached as
 * soon as the loop has the file, and the loop clears itself on its last close, which ends the
 * child. So nothing is left behind however this process ends, even by SIGKILL.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/loop.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/units.h"
#include "bench/emussd/drive.h"
#include "tools/options.h"

#define LOOP_TRIES 20

static const struct usage_text usage = {
	"blkcast-emussd",
	"[OPTION...]",
	"Makes an emulated SSD: a loop device whose data is held in memory, and which stalls for\n"
	"garbage collection as it is written. Prints the device's path, then serves it until\n"
	"stopped. Needs root.",
};

static pid_t start_drive(const struct drive_settings *settings, const char *folder,
			 struct error *err)
{
	int ready[2];
	char byte;

	if (pipe(ready) < 0)
		return fail(err, "pipe: %m");
	pid_t child = fork();
	if (child == 0) {
		close(STDOUT_FILENO);
		_exit(drive_serve(settings, folder, ready[1]));
	}
	close(ready[1]);
	bool mounted = child > 0 && read(ready[0], &byte, 1) == 1;
	close(ready[0]);
	return mounted ? child
		       : fail(err, "cannot mount the emulated drive; it needs root and /dev/fuse");
}

/* Returns the loop's descriptor. Another program can take a free one first, hence the tries. */
static int attach_loop(int file, char device[32], struct error *err)
{
	struct loop_config config = {.fd = (uint32_t)file,
				     .block_size = 512,
				     .info.lo_flags = LO_FLAGS_DIRECT_IO | LO_FLAGS_AUTOCLEAR};
	int control = open("/dev/loop-control", O_RDWR), loop = -1;

	for (int try = 0; control >= 0 && loop < 0 && try < LOOP_TRIES; try++) {
		snprintf(device, 32, "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
		loop = open(device, O_RDWR);
		if (loop >= 0 && ioctl(loop, LOOP_CONFIGURE, &config) < 0) {
			close(loop);
			loop = -1;
		}
	}
	if (loop < 0)
		error_format(err, "cannot set up a loop device: %m");
	if (control >= 0)
		close(control);
	return loop;
}

static int open_device(const char *folder, uint64_t seed, char device[32], struct error *err)
{
	char path[PATH_MAX];

	/*
	 * The agent knows a loop by its file's name, so a drive with the same seed is the same
	 * disk.
	 */
	snprintf(path, sizeof(path), "%s/emulated-ssd-%llu", folder, (unsigned long long)seed);
	int file = open(path, O_RDWR | O_DIRECT);
	if (file < 0)
		error_format(err, "%s: %m", path);
	umount2(folder, MNT_DETACH);
	if (file < 0)
		return -1;
	int loop = attach_loop(file, device, err);
	close(file);
	return loop;
}

/* For writing too, so that it does not end when a writer closes it. */
static int open_control(const char *path, FILE **control, struct error *err)
{
	struct stat status;

	*control = fopen(path, "r+");
	if (!*control || fstat(fileno(*control), &status) < 0 ||
	    fcntl(fileno(*control), F_SETFL, O_NONBLOCK) < 0)
		return fail(err, "%s: %m", path);
	return S_ISFIFO(status.st_mode) ? 0 : fail(err, "%s is not a FIFO; use mkfifo", path);
}

static int emulate(const struct drive_settings *settings, struct error *err)
{
	char folder[] = "/tmp/blkcast-emussd-XXXXXX", device[32];
	sigset_t stop;
	int signal_number;

	/* The child inherits this, and so outlasts a Ctrl-C for as long as the loop needs it. */
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigaddset(&stop, SIGHUP);
	sigaddset(&stop, SIGCHLD);
	sigaddset(&stop, SIGUSR1);
	sigaddset(&stop, SIGUSR2);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
		  NULL);
	if (!mkdtemp(folder))
		return fail(err, "%s: %m", folder);
	pid_t child = start_drive(settings, folder, err);
	int loop = child < 0 ? -1 : open_device(folder, settings->timing.gc.seed, device, err);
	rmdir(folder);
	if (loop < 0)
		return -1;
	puts(device);
	fflush(stdout);
	while (sigwait(&stop, &signal_number) == 0 &&
	       (signal_number == SIGUSR1 || signal_number == SIGUSR2))
		kill(child, signal_number);
	close(loop);
	waitpid(child, NULL, 0);
	return signal_number == SIGCHLD ? fail(err, "the process that served the drive has died")
					: 0;
}

static int parse_options(int argc, char **argv, struct drive_settings *settings,
			 const char **control)
{
	struct timing_settings *timing = &settings->timing;
	const struct option_row table[] = {
		{"size", "SIZE", "the drive's capacity (default 256MiB)", OPTION_SIZE,
		 &settings->bytes, 1 << 20, UINT64_C(1) << 40},
		{"latency", "TIME", "added to every I/O (default 0)", OPTION_DURATION,
		 &timing->latency_ns, 0, 3600 * NS_PER_S},
		{"sick-latency", "TIME", "the same, from SIGUSR1 until SIGUSR2 (default 1ms)",
		 OPTION_DURATION, &timing->sick_latency_ns, 0, 3600 * NS_PER_S},
		{"flush-latency", "TIME", "what a flush takes, while all else waits (default 0)",
		 OPTION_DURATION, &timing->flush_ns, 0, 3600 * NS_PER_S},
		{"discard-speed", "SIZE",
		 "bytes a second, while all else waits (default 0, at once)", OPTION_SIZE,
		 &timing->discard_speed, 0, UINT64_C(1) << 40},
		{"control", "FIFO",
		 "obey its lines: freeze TIME, slow TIME LATENCY, fail TIME SHARE", OPTION_TEXT,
		 control},
		{"sick-flush", "TIME", "added to a flush while it is sick (default 0)",
		 OPTION_DURATION, &timing->sick_flush_ns, 0, 3600 * NS_PER_S},
		{"sick-errors", NULL, "fail every read and write while it is sick", OPTION_FLAG,
		 &timing->sick_errors},
		{"sick-freezes", NULL, "obey --freeze-every only while it is sick", OPTION_FLAG,
		 &timing->sick_freezes},
		{"iops", "N", "a cap on reads and writes a second (default 0, none)", OPTION_COUNT,
		 &timing->iops, 0, 1000000},
		{"tail-share", "SHARE", "of the I/Os, by offset, that are slow (default 0)",
		 OPTION_SHARE, &timing->tail_share},
		{"tail-latency", "TIME", "what those take in place of --latency (default 5ms)",
		 OPTION_DURATION, &timing->tail_latency_ns, 0, 3600 * NS_PER_S},
		{"channel-speed", "SIZE", "bytes a second within one I/O (default 0, no limit)",
		 OPTION_SIZE, &timing->channel_speed, 0, UINT64_C(1) << 40},
		{"spread", "SHARE",
		 "vary an I/O's service time, by offset, by up to this share (default 0)",
		 OPTION_SHARE, &timing->spread},
		{"channels", "N", "I/Os served at once, while the rest queue (default 0, no limit)",
		 OPTION_COUNT, &timing->channels, 0, TIMING_MAX_CHANNELS},
		{"bandwidth", "SIZE", "bytes a second, shared by all I/O (default 0, no limit)",
		 OPTION_SIZE, &timing->bandwidth, 0, UINT64_C(1) << 40},
		{"gc-every", "SIZE", "written between stalls; 0 for none (default 4MiB)",
		 OPTION_SIZE, &timing->gc.every_bytes, 0, UINT64_C(1) << 40},
		{"gc-lasts", "TIME", "the length of a stall (default 20ms)", OPTION_DURATION,
		 &timing->gc.lasts_ns, 0, 3600 * NS_PER_S},
		{"gc-latency", "TIME", "added to each I/O during a stall (default 1.5ms)",
		 OPTION_DURATION, &timing->gc.latency_ns, 0, 3600 * NS_PER_S},
		{"jitter", "SHARE", "vary those three at random by up to this share (default 0)",
		 OPTION_SHARE, &timing->gc.jitter},
		{"freeze-every", "TIME", "stop serving all I/O this often (default 0, never)",
		 OPTION_DURATION, &timing->freeze.every_ns, 0, 3600 * NS_PER_S},
		{"freeze-lasts", "TIME", "the length of a freeze (default 3ms)", OPTION_DURATION,
		 &timing->freeze.lasts_ns, NS_PER_US, 3600 * NS_PER_S},
		{"freeze-jitter", "SHARE",
		 "vary the time between freezes by up to this share (default 0)", OPTION_SHARE,
		 &timing->freeze.jitter},
		{"seed", "N", "for all that is random, and the drive's identity (default 1)",
		 OPTION_COUNT, &timing->gc.seed},
		{0},
	};
	struct text_list operands;

	return options_parse(&usage, table, argc, argv, &operands);
}

int main(int argc, char **argv)
{
	struct drive_settings settings = {
		.bytes = 256 << 20,
		.timing = {.sick_latency_ns = NS_PER_MS,
			   .tail_latency_ns = 5 * NS_PER_MS,
			   .freeze.lasts_ns = 3 * NS_PER_MS,
			   .gc = {4 << 20, 20 * NS_PER_MS, 1500 * NS_PER_US, 0, 1}}};
	const struct timing_settings *timing = &settings.timing;
	const char *control = NULL;
	struct error err;
	int status = parse_options(argc, argv, &settings, &control);

	if (status != OPTIONS_PARSED)
		return status;
	if (timing->freeze.every_ns && timing->freeze.every_ns <= timing->freeze.lasts_ns)
		return options_complain(&usage,
					"--freeze-every must be longer than --freeze-lasts");
	if ((!control || open_control(control, &settings.control, &err) == 0) &&
	    emulate(&settings, &err) == 0)
		return EXIT_SUCCESS;
	log_line("%s", err.text);
	return EXIT_FAILURE;
}
