/* What the probes need of the kernel. Vendors backport, so its version number says little. */
#ifndef AGENT_HELPER_KERNEL_FEATURES_H
#define AGENT_HELPER_KERNEL_FEATURES_H

#include <bpf/btf.h>

/*
 * Describes the first feature that the kernel with these types lacks, or returns NULL. What can
 * only be tried is taken to be there if the caller may not load BPF programs.
 */
const char *kernel_features_find_missing(const struct btf *types);

#endif
