#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/record/recorder.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"
#include "tools/command.h"
#include "tools/progress.h"

static const struct usage_text usage = {
	"blkcast record",
	"DEVICE... -o TRACE [--duration TIME] [-- COMMAND...]",
	"Writes a row for each I/O of a disk, until the time is up, COMMAND ends, or Ctrl-C.\n"
	"Several disks, or an array or mount point that lies on several, get a file each:\n"
	"trace.csv.gz becomes trace-sda.csv.gz, trace-sdb.csv.gz and so on.\n"
	"Needs root. If COMMAND fails or the filesystem fills, the trace up to then is kept,\n"
	"and the exit status is 1.\n\n"
	"  sudo blkcast record /dev/nvme0n1 -o trace.csv.gz -- fio job.fio",
	1,
	OPTIONS_MAX_LIST,
	"a DEVICE",
};

struct session {
	struct recorder *recorder;
	int signals;
	int64_t duration_ns;
	char **command;
	int child_status; /* 0 if we cut it short, which is no failure */
};

static bool any_disk_is_left(const struct recorder *recorder)
{
	for (size_t i = 0; i < recorder_disk_count(recorder); i++)
		if (!recorder_disk(recorder, i).has_gone)
			return true;
	return false;
}

static uint64_t ios_so_far(const struct recorder *recorder)
{
	uint64_t ios = 0;

	for (size_t i = 0; i < recorder_disk_count(recorder); i++)
		ios += recorder_disk(recorder, i).summary.reads_and_writes;
	return ios;
}

static void keep_recording(struct session *session)
{
	struct progress progress = session->command ? progress_begin_in_lines() : progress_begin();
	int64_t start_ns = clock_now_ns(), elapsed_ns = 0;

	while (elapsed_ns < session->duration_ns && any_disk_is_left(session->recorder) &&
	       poll(&(struct pollfd){session->signals, POLLIN, 0}, 1, RECORDER_PERIOD_MS) <= 0) {
		if (supervisor_is_done(recorder_supervisor(session->recorder),
				       &session->child_status) ||
		    !recorder_write(session->recorder))
			break;
		elapsed_ns = clock_now_ns() - start_ns;
		progress_show(&progress, "recording: %" PRIu64 " I/Os in %.0f s",
			      ios_so_far(session->recorder), (double)elapsed_ns / NS_PER_S);
	}
	progress_end(&progress);
}

static int save_trace(struct recorder *recorder, size_t index, struct error *err)
{
	if (recorder_save(recorder, index, err) < 0)
		return -1;

	struct recorded_disk disk = recorder_disk(recorder, index);
	log_line("wrote %" PRIu64 " reads and writes to %s", disk.summary.reads_and_writes,
		 disk.path);
	command_warn_of_gaps(disk.path, disk.summary);
	if (disk.failure)
		return fail(err, "%s; the trace up to then is kept", disk.failure);
	return disk.has_gone ? fail(err, "%s has gone; the trace up to then is kept", disk.name)
			     : 0;
}

/* One disk's failure does not cost another its trace. The last is returned, and the rest logged. */
static int save_traces(struct recorder *recorder, struct error *err)
{
	struct error own;
	int result = 0;

	recorder_stop(recorder);
	for (size_t i = 0; i < recorder_disk_count(recorder); i++) {
		if (save_trace(recorder, i, &own) == 0)
			continue;
		if (result < 0)
			log_line("%s", err->text);
		*err = own;
		result = -1;
	}
	return result;
}

static int record(struct session *session, struct error *err)
{
	size_t count = recorder_disk_count(session->recorder);

	for (size_t i = 0; i < count; i++)
		log_line("recording %s%s", recorder_disk(session->recorder, i).name,
			 session->command || i + 1 < count ? "" : "; Ctrl-C stops and saves");
	if (session->command &&
	    supervisor_run_command(recorder_supervisor(session->recorder), err) < 0)
		return -1;
	keep_recording(session);
	if (save_traces(session->recorder, err) < 0)
		return -1;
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

	/* A pipe waits for its reader. Let that be while Ctrl-C still works. */
	struct stat target;
	if (stat(path, &target) == 0 && S_ISFIFO(target.st_mode) &&
	    open(path, O_WRONLY | O_CLOEXEC) < 0)
		return command_exit(fail(&err, "%s: cannot write: %m", path), &err);
	/* So that a limit on file size is met as a full filesystem is. */
	signal(SIGXFSZ, SIG_IGN);
	session.signals = signals_open(&err);
	if (session.signals < 0)
		return command_exit(-1, &err);
	session.recorder = recorder_start(operands.items, path, session.command,
					  ring_size_round_up(ring_bytes), &err);
	status = command_exit(session.recorder ? record(&session, &err) : -1, &err);
	recorder_free(session.recorder);
	close(session.signals);
	return status;
}
