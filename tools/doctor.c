#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "agent/core/account.h"
#include "agent/disk/inventory.h"
#include "agent/disk/stack.h"
#include "agent/helper/host.h"
#include "agent/helper/smartctl.h"
#include "agent/smart/device_list.h"
#include "agent/smart/health_json.h"
#include "base/log.h"
#include "tools/command.h"

static const struct usage_text usage = {
	"blkcast doctor",
	"",
	"Checks that this host has what the agent needs, and says how to fix what it lacks. It\n"
	"loads the probes and asks smartctl, and changes nothing. The exit status is 1 if the\n"
	"agent could not run; a note is about something optional.",
};

enum finding { FINE, NOTE, FAULT };

static bool report(enum finding finding, const char *subject, const char *detail)
{
	static const char *const words[] = {"ok", "note", "FAIL"};
	char text[sizeof(struct error)];

	snprintf(text, sizeof(text), "%s", detail);
	log_sanitise(text);
	printf("%-5s %-11s %s\n", words[finding], subject, text);
	return finding != FAULT;
}

static bool check(const char *subject, int (*test)(struct error *err), const char *if_fine)
{
	struct error err;

	return test(&err) < 0 ? report(FAULT, subject, err.text) : report(FINE, subject, if_fine);
}

static bool check_disks(void)
{
	struct inventory inventory = {0};
	struct error err, names = {""};
	int result = inventory_scan(&inventory, &err);

	for (size_t i = inventory.count; i-- > 0;)
		if (inventory.disks[i].local) {
			struct error rest = names;

			error_format(&names, "%s %s", inventory.disks[i].name, rest.text);
		}
	size_t others = inventory.count;
	inventory_free(&inventory);
	if (result < 0)
		return report(FAULT, "disks", err.text);
	if (names.text[0])
		return report(FINE, "disks", names.text);
	return others ? report(NOTE, "disks",
			       "there are only loop or network disks; name those to trace as arguments of `run`")
		      : report(FAULT, "disks",
			       "/sys/block shows no disk that is sent requests; in a container, mount the host's /sys");
}

static void check_drive(void *devices, size_t index, const struct smartctl_report *answer,
			const char *problem)
{
	struct health health = {0};
	struct error detail;

	if (answer && !answer->reading.count)
		health_explain_no_data(&health, answer);
	bool fine = answer && (answer->reading.count || answer->asleep);
	error_format(&detail, "%s: %s%s", ((struct smart_device *)devices)[index].name,
		     !answer	    ? problem
		     : health.count ? health.reasons[0]
				    : "reports its health",
		     fine ? "" : "; see what `smartctl --all` says of it");
	report(fine ? FINE : NOTE, "smartctl", detail.text);
}

/* `helper` is NULL if it could not be started. */
static void check_smartctl(const struct helper *helper)
{
	static struct device_list list;
	char *program = smartctl_find();
	atomic_bool stopping = false;
	struct poller poller = {helper, &stopping};
	struct error err;
	int result = program && helper
			     ? device_list_make(&list, &poller, (struct device_choice){0}, &err)
			     : 0;

	if (!program)
		report(NOTE, "smartctl",
		       "it is missing, so drives' health will be unknown; install smartmontools 7 or later");
	else if (!helper)
		report(NOTE, "smartctl",
		       "it is installed, and can be tried once the other problems are fixed");
	else if (result < 0)
		report(NOTE, "smartctl", err.text);
	else if (list.count == 0)
		report(NOTE, "smartctl",
		       "it finds no drive, as is usual with virtual disks; `run --smart off` turns polling off");
	else
		poller_poll(&poller, list.devices, list.count, check_drive, list.devices);
	free(program);
}

static void check_account(void)
{
	if (getpwnam(ACCOUNT_NAME) && getgrnam(ACCOUNT_NAME))
		report(FINE, "account",
		       "members of the group " ACCOUNT_NAME " can use status and top");
	else
		report(NOTE, "account",
		       "the agent will run under an unused uid, and answer only root; `useradd --system --user-group " ACCOUNT_NAME
		       "`");
}

static void check_container(void)
{
	struct error err;

	if (host_check_processes(&err) < 0)
		report(NOTE, "container", err.text);
	if (stack_check_host_root(&err) < 0)
		report(NOTE, "container", err.text);
}

int command_doctor(int argc, char **argv)
{
	struct text_list operands;
	struct utsname host = {0};
	struct helper helper = {0};
	struct error err, features;
	int status = options_parse(&usage, (struct option_row[]){{0}}, argc, argv, &operands);

	if (status != OPTIONS_PARSED)
		return status;
	uname(&host);
	error_format(&features, "%s has every feature that the probes need", host.release);
	bool can_trace =
		host_check_btf(&err) < 0
			? report(NOTE, "kernel", "its features can be checked once it has BTF")
			: check("kernel", host_check_kernel, features.text);
	can_trace &= check("BTF", host_check_btf, "the kernel describes its types");
	can_trace &= check("privileges", host_check_privileges, "enough to trace");
	bool tried = can_trace;
	fflush(stdout);
	if (tried)
		can_trace = helper_start(&helper, (struct helper_settings){1 << 16, false, true},
					 &err) < 0
				    ? report(FAULT, "probes", err.text)
				    : report(FINE, "probes", "they load and attach");
	bool has_disks = check_disks();
	check_smartctl(can_trace ? &helper : NULL);
	if (tried)
		helper_stop(&helper);
	check_account();
	check_container();
	return can_trace && has_disks ? EXIT_SUCCESS : EXIT_FAILURE;
}
