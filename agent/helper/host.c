#include "agent/helper/host.h"

#include <stdbool.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/helper/kernel_features.h"

#define HOST_PID_NAMESPACE 0xeffffffc /* the inode of the first, which never changes */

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
	if (host_check_btf(err) < 0)
		return -1;
	struct btf *types = btf__parse_raw(BTF_PATH);
	if (!types)
		return fail(err, "libbpf cannot read " BTF_PATH
				 " (%m); use a build of blkcast with a later libbpf");
	const char *missing = kernel_features_find_missing(types);
	btf__free(types);
	return missing ? fail(err, "this kernel lacks %s; upgrade the kernel", missing) : 0;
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

int host_check_processes(struct error *err)
{
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != HOST_PID_NAMESPACE)
		return fail(
			err,
			"this PID namespace hides the host's processes, so a disk that vanishes while only they have it open is taken for unused; share the host's, with hostPID or --pid=host");
	return 0;
}
