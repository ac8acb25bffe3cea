#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "diag/log.h"
#include "tools/command.h"

static const struct {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{"run", "trace this host's disks, learn them and forecast slow runs", command_run},
	{"status", "show what the running agent sees, and how good its forecasts are",
	 command_status},
	{"events", "follow lasting slowness and steering, as lines of JSON", command_events},
	{"record", "write one disk's I/O to a trace file", command_record},
	{"train", "learn a model from a trace", command_train},
	{"predict", "print a model's forecast for each I/O of a trace", command_predict},
	{"eval", "score a model beside the simple rules, split by time", command_eval},
};

static void print_usage(FILE *to)
{
	fputs("usage: blkcast COMMAND [OPTION...]\n\n"
	      "Forecasts runs of slow I/O on each disk, so that reads can go elsewhere.\n\ncommands:\n",
	      to);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\nStart with `sudo blkcast run`. `blkcast COMMAND --help` explains a command.\n",
	      to);
}

static int dispatch(int argc, char **argv)
{
	if (argc == 0) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	bool help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
		    strcmp(argv[0], "-h") == 0;
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(argv[0], commands[i].name) == 0)
			return commands[i].run(argc, argv);
		if (help && argc > 1 && strcmp(argv[1], commands[i].name) == 0)
			return commands[i].run(2, (char *[]){argv[1], "--help", NULL});
	}
	if (help) {
		print_usage(stdout);
	} else if (strcmp(argv[0], "--version") == 0) {
		puts("blkcast " BLKCAST_VERSION);
	} else {
		log_line("unknown command \"%s\"; `blkcast --help` lists them", argv[0]);
		return EXIT_USAGE;
	}
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_line("cannot write the output: %m");
		return EXIT_FAILURE;
	}
	return status;
}
