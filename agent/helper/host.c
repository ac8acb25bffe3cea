#include "agent/helper/host.h"

#include <stdbool.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/utsname.h>
#include <unistd.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static bool has_capability(cap_value_t capability)
{
	cap_t all = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(all, capability, CAP_EFFECTIVE, &value);
	cap_free(all);
	return value == CAP_SET;
}

int host_check_privileges(struct error *err)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return fail(err, "tracing needs root (CAP_BPF and CAP_PERFMON); %s",
			    geteuid() ? "run blkcast with sudo"
				      : "grant them to this container or service");
	return 0;
}

int host_check_kernel(struct error *err)
{
	struct utsname host;

	if (uname(&host) == 0 && strverscmp(host.release, "5.15") < 0)
		return fail(err,
			    "tracing needs Linux 5.15 or later, and this is %s; upgrade the kernel",
			    host.release);
	return 0;
}

int host_check_btf(struct error *err)
{
	if (access(BTF_PATH, R_OK) < 0)
		return fail(
			err,
			"tracing needs the kernel's BTF, and " BTF_PATH
			" cannot be read (%m); mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
	return 0;
}
