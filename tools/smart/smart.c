#include "tools/smart/smart.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/takeover.h"

static const struct command commands[] = {
	{"check", "assess saved smartctl output, without storing it", smart_check},
	{"import", "add Backblaze CSV, smartctl JSON or smartd logs to the history", smart_import},
	{"export", "print the history as Backblaze CSV", smart_export},
	{"mark", "record that a drive has failed or been retired", smart_mark},
	{"train", "learn a failure model from many drives' histories", smart_train},
	{"predict", "print each drive's risk of failure, day by day", smart_predict},
	{"eval", "compare the methods, or a model, with the simple rule", smart_eval},
	{0},
};

int command_smart(int argc, char **argv)
{
	return command_dispatch(
		"blkcast smart",
		"Assesses drives' health, keeps their SMART history and learns from it.", commands,
		argc - 1, argv + 1);
}

/* The folder may be the agent's, which has to be able to write a file that root made. */
static int make_file(const char *state_dir, const char *folder, const char *path)
{
	struct stat owner;

	if ((mkdir(state_dir, 0700) < 0 && errno != EEXIST) ||
	    (mkdir(folder, 0700) < 0 && errno != EEXIST))
		return -1;
	/* It stays open until the command exits. */
	int held = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (held < 0)
		return -1;
	takeover_hold_off(held);
	if (fstat(held, &owner) < 0)
		return -1;
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return errno == EEXIST ? 0 : -1;
	int result = geteuid() == 0 ? fchown(fd, owner.st_uid, owner.st_gid) : 0;
	close(fd);
	return result;
}

struct history_db *smart_open_history(const char *state_dir, bool create, struct error *err)
{
	char folder[PATH_MAX], path[PATH_MAX];
	struct stat file;

	snprintf(folder, sizeof(folder), "%s/" STATE_SUBDIR, state_dir);
	snprintf(path, sizeof(path), "%s/" STATE_SUBDIR "/" HISTORY_DB_NAME, state_dir);
	if ((create && make_file(state_dir, folder, path) < 0) || lstat(path, &file) < 0)
		error_format(err, "%s: %m; %s", path,
			     errno == EACCES ? "use sudo"
			     : create	     ? "check --state-dir"
					     : "run the agent, or `blkcast smart import`, first");
	else if (!S_ISREG(file.st_mode))
		error_format(err, "%s: is not a regular file", path);
	else
		return history_db_open(path, (struct history_access){.write = create}, err);
	return NULL;
}

void smart_print_text(const char *text)
{
	char guarded[READING_TEXT_BYTES + 1];
	int length = snprintf(guarded, sizeof(guarded), "%s%s",
			      *text && strchr("=+-@'", *text) ? "'" : "", text);

	putchar(',');
	if (strpbrk(guarded, ",\""))
		csv_fwrite(stdout, guarded, (size_t)length);
	else
		fputs(guarded, stdout);
}
