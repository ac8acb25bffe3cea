/* What tracing needs of the host. Each failure says how to mend it. */
#ifndef AGENT_HELPER_HOST_H
#define AGENT_HELPER_HOST_H

#include "base/error.h"

int host_check_privileges(struct error *err);
int host_check_kernel(struct error *err);
int host_check_btf(struct error *err);

#endif
