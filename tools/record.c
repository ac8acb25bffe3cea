#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/clock.h"
#include "agent/recorder.h"
#include "agent/signals.h"
#include "diag/log.h"
#include "tools/command.h"
#include "tools/progress.h"

#define GRACE_MS 5000 /* between asking the command to stop and killing it */

static const struct usage_text usage = {
	"blkcast record",
	"DEVICE -o TRACE [--duration TIME] [-- COMMAND...]",
	"Writes a row for each I/O of one disk, until the time is up, COMMAND ends, or Ctrl-C.\n"
	"Needs root. If COMMAND fails, the trace is kept and the exit status is 1.\n\n"
	"  sudo blkcast record /dev/nvme0n1 -o trace.csv.gz -- fio job.fio",
	1,
	1,
	"a DEVICE",
};

struct session {
	struct recorder *recorder;
	int signals;
	int64_t duration_ns;
	char **command;
	pid_t child; /* 0 once it has ended */
	int child_status;
};

static int spawn_command(struct session *session, struct error *err)
{
	posix_spawnattr_t attributes;
	sigset_t set;

	posix_spawnattr_init(&attributes);
	sigemptyset(&set);
	posix_spawnattr_setsigmask(&attributes, &set);
	sigaddset(&set, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &set);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	errno = posix_spawnp(&session->child, session->command[0], NULL, &attributes,
			     session->command, environ);
	int result = errno ? fail(err, "cannot run %s: %m", session->command[0]) : 0;
	posix_spawnattr_destroy(&attributes);
	return result;
}

/* A command that we cut short has not failed. */
static void stop_command(const struct session *session)
{
	if (!session->child)
		return;
	kill(session->child, SIGTERM);
	for (int waited_ms = 0; waitpid(session->child, NULL, WNOHANG) == 0;
	     waited_ms += RECORDER_PERIOD_MS) {
		if (waited_ms == GRACE_MS)
			kill(session->child, SIGKILL);
		poll(NULL, 0, RECORDER_PERIOD_MS);
	}
}

static int keep_recording(struct session *session, struct error *err)
{
	struct progress progress = session->command ? progress_begin_in_lines() : progress_begin();
	int64_t start_ns = clock_now_ns(), elapsed_ns = 0;
	int result = 0;

	while (result == 0 && elapsed_ns < session->duration_ns &&
	       poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, RECORDER_PERIOD_MS) <= 0) {
		if (session->child &&
		    waitpid(session->child, &session->child_status, WNOHANG) != 0) {
			session->child = 0;
			break;
		}
		result = recorder_write(session->recorder, err);
		elapsed_ns = clock_now_ns() - start_ns;
		progress_show(&progress, "recording: %" PRIu64 " I/Os in %.0f s",
			      recorder_summary(session->recorder).reads_and_writes,
			      (double)elapsed_ns / NS_PER_S);
	}
	progress_end(&progress);
	return result;
}

static int record(struct session *session, const char *path, struct error *err)
{
	log_line("recording %s%s", recorder_disk_name(session->recorder),
		 session->command ? "" : "; Ctrl-C stops and saves");
	if (session->command && spawn_command(session, err) < 0)
		return -1;
	int result =
		keep_recording(session, err) < 0 ? -1 : recorder_finish(session->recorder, err);
	stop_command(session);
	if (result < 0)
		return -1;

	struct trace_summary summary = recorder_summary(session->recorder);
	log_line("wrote %" PRIu64 " reads and writes to %s", summary.reads_and_writes, path);
	command_warn_of_gaps(path, summary);
	if (!session->command)
		return 0;
	if (WIFSIGNALED(session->child_status))
		return fail(err, "%s was killed by signal %d; the trace up to then is kept",
			    session->command[0], WTERMSIG(session->child_status));
	if (WEXITSTATUS(session->child_status))
		return fail(err, "%s failed with status %d; the trace up to then is kept",
			    session->command[0], WEXITSTATUS(session->child_status));
	return 0;
}

int command_record(int argc, char **argv)
{
	struct session session = {.duration_ns = INT64_MAX};
	uint64_t ring_bytes = 16 << 20;
	const char *path = NULL;
	const struct option_row table[] = {
		{"output", "TRACE", "the file to write; compressed if named .gz, .xz or .zst",
		 OPTION_TEXT, &path, .letter = 'o'},
		{"duration", "TIME", "stop after this long, also stopping COMMAND", OPTION_DURATION,
		 &session.duration_ns, 1},
		RING_OPTION_ROW(ring_bytes, "16MiB"),
		{0},
	};
	struct text_list operands;
	struct error err;
	int own = 1;

	while (own < argc && strcmp(argv[own], "--") != 0)
		own++;
	session.command = own < argc ? argv + own + 1 : NULL;
	int status = options_parse(&usage, table, own, argv, &operands);
	if (status != OPTIONS_PARSED)
		return status;
	if (!path || (session.command && !*session.command))
		return options_complain(&usage, "expected %s",
					path ? "a COMMAND after --" : "-o TRACE");

	session.signals = signals_open(&err);
	if (session.signals < 0)
		return command_exit(-1, &err);
	session.recorder =
		recorder_start(operands.items[0], path, ring_size_round_up(ring_bytes), &err);
	status = command_exit(session.recorder ? record(&session, path, &err) : -1, &err);
	recorder_free(session.recorder);
	close(session.signals);
	return status;
}
