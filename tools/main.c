#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "tools/command.h"

static const struct command commands[] = {
	{"run", "trace this host's disks, learn them and forecast slow runs", command_run},
	{"status", "show what the running agent sees, and how good its forecasts are",
	 command_status},
	{"top", "watch each disk, and who is using it", command_top},
	{"stalls", "list when each disk stalled, who was delayed, and why", command_stalls},
	{"doctor", "check that this host has what the agent needs", command_doctor},
	{"events", "follow lasting slowness, health and steering, as lines of JSON",
	 command_events},
	{"check", "say whether disks are sick, as a monitoring plugin does", command_check},
	{"pause", "pause judging and steering, for routine work on a disk or the host",
	 command_pause},
	{"resume", "end a pause early", command_resume},
	{"accept", "accept a disk's present speed as its normal", command_accept},
	{"record", "write each named disk's I/O to a trace file", command_record},
	{"train", "learn a model from a trace", command_train},
	{"predict", "print a model's forecast for each I/O of a trace", command_predict},
	{"eval", "score a model beside the simple rules, split by time", command_eval},
	{"report", "draw a trace, or the drives' health, as one HTML page", command_report},
	{"peers", "find the disks that are slower than their peers, in a fleet's history",
	 command_peers},
	{"smart", "assess drives' health, keep their SMART history and learn from it",
	 command_smart},
	{0},
};

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	/* If the caller left it ignored, no child could be waited for. */
	signal(SIGCHLD, SIG_DFL);
	if (argc > 1 && strcmp(argv[1], "--version") == 0)
		puts("blkcast " BLKCAST_VERSION);
	else
		status = command_dispatch(
			"blkcast",
			"Forecasts runs of slow I/O on each disk, so that reads can go elsewhere.\n"
			"Start with `sudo blkcast run`.",
			commands, argc - 1, argv + 1);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_line("cannot write the output: %m");
		return EXIT_FAILURE;
	}
	return status;
}
