#include "agent/helper/smartctl.h"

#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define DEVICE_PATTERN "^/dev/(sd[a-z]+|nvme[0-9]+(n[0-9]+)?|bus/[0-9]+|bsg/sssraid[0-9]+)$"
#define TYPE_PATTERN "^(auto|ata|sat|nvme|(sat\\+)?megaraid,[0-9]+|sssraid,[0-9]+,[0-9]+)$"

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

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

int smartctl_check(const char *device, const char *type, struct error *err)
{
	if (!*device || (matches(DEVICE_PATTERN, device) && matches(TYPE_PATTERN, type)))
		return 0;
	return fail(err, "the helper does not run smartctl on \"%.40s\" as \"%.40s\"", device,
		    type);
}

void smartctl_exec(const char *program, const char *device, const char *type, int output)
{
	/* The last number is SMARTCTL_STANDBY_STATUS: a sleeping drive is left asleep. */
	const char *poll[] = {
		program,	"--json=c",    "--info",	 "--health",
		"--attributes", "--log=error", "--log=selftest", "--nocheck=standby,3",
		"--device",	type,	       device,		 NULL};
	const char *scan[] = {program, "--json=c", "--scan", NULL};
	char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C", NULL};
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(output, STDOUT_FILENO);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	closefrom(STDERR_FILENO + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(SMARTCTL_SECONDS);
	execve(program, (char **)(*device ? poll : scan), environment);
	_exit(EXIT_FAILURE);
}
