/* What tracing needs of the host. Each failure says how to mend it. */
#ifndef AGENT_HELPER_HOST_H
#define AGENT_HELPER_HOST_H

#include "base/error.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

int host_check_privileges(struct error *err);
int host_check_btf(struct error *err);

/* Asks for each feature, never for a version. It includes the check of BTF. */
int host_check_kernel(struct error *err);

/* The agent can run without this. */
int host_check_processes(struct error *err);

#endif
