#include "agent/helper/smartctl.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_SCAN_BYTES (256 << 10)

char *smartctl_find(void)
{
	const char *path = getenv("PATH");
	char *folders, *program = NULL;

	if (asprintf(&folders, "%s:/usr/sbin", path ? path : "") < 0)
		return NULL;
	for (char *rest = folders, *folder; !program && (folder = strsep(&rest, ":"));) {
		if (*folder != '/' || asprintf(&program, "%s/smartctl", folder) < 0) {
			program = NULL;
		} else if (access(program, X_OK) < 0) {
			free(program);
			program = NULL;
		}
	}
	free(folders);
	return program;
}

struct search {
	const char *name, *type;
	bool found;
};

static void compare(void *context, const struct smart_device *device)
{
	struct search *search = context;

	search->found |= strcmp(device->name, search->name) == 0 &&
			 smart_device_may_be(device, search->type) &&
			 (device->named || smart_device_is_usual(device));
}

static bool is_known(const struct smartctl *smartctl, struct search search)
{
	char *scan = calloc(MAX_SCAN_BYTES + 1, 1);
	struct smart_device device;
	struct error ignored;

	if (scan && pread(smartctl->scan, scan, MAX_SCAN_BYTES, 0) > 0)
		smart_device_each_scanned(scan, compare, &search);
	free(scan);
	for (char *const *named = smartctl->named; named && *named; named++)
		if (smart_device_parse(*named, &device, &ignored) == 0)
			compare(&search, &device);
	return search.found;
}

int smartctl_prepare(struct smartctl *smartctl, const char *device, const char *type,
		     struct error *err)
{
	if (!smartctl->program)
		return fail(
			err,
			"smartctl was not found at the start; install smartmontools, and restart");
	if (*device && !is_known(smartctl, (struct search){device, type}))
		return fail(err, "the helper does not run smartctl on \"%.40s\" as \"%.40s\"",
			    device, type);
	if (*device)
		return 0;
	if (smartctl->scan >= 0)
		close(smartctl->scan);
	smartctl->scan = memfd_create("smartctl-scan", MFD_CLOEXEC);
	return smartctl->scan < 0 ? fail(err, "memfd_create: %m") : 0;
}

static void limit_life(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(SMARTCTL_SECONDS);
}

static _Noreturn void become(const char **arguments, int output)
{
	char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", NULL};

	dup2(output, STDOUT_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	limit_life();
	execve(arguments[0], (char **)arguments, environment);
	_exit(EXIT_FAILURE);
}

/* The scan goes to the helper's copy, and from there to the agent. */
static _Noreturn void run_scan(const struct smartctl *smartctl, int output)
{
	/* This process must not keep the probes attached, or the agent's sockets open. */
	dup2(smartctl->scan, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	limit_life();
	pid_t child = fork();
	if (child == 0)
		become((const char *[]){smartctl->program, "--json=c", "--scan", NULL},
		       STDIN_FILENO);
	if (child > 0)
		waitpid(child, NULL, 0);
	for (off_t sent = 0; sendfile(STDOUT_FILENO, STDIN_FILENO, &sent, MAX_SCAN_BYTES) > 0;)
		continue;
	_exit(EXIT_SUCCESS);
}

void smartctl_exec(const struct smartctl *smartctl, const char *device, const char *type,
		   int output)
{
	/*
	 * smartctl checks the power mode before it reads any log, and the number after "standby" is
	 * SMARTCTL_STANDBY_STATUS. It passes over the logs that a kind of drive lacks. Only
	 * "selftest" reaches NVMe and SAS, and some ATA drives keep only the extended log.
	 */
	const char *poll[] = {smartctl->program,
			      "--json=c",
			      "--info",
			      "--health",
			      "--attributes",
			      "--log=error",
			      "--log=selftest",
			      "--log=xselftest",
			      "--log=devstat",
			      "--nocheck=standby,3",
			      "--device",
			      type,
			      device,
			      NULL};

	if (*device)
		become(poll, output);
	run_scan(smartctl, output);
}
