/* What all parts of the probes need. */
#ifndef BPF_KERNEL_BPF_H
#define BPF_KERNEL_BPF_H

#include "vmlinux/vmlinux.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* Random, and mixed into every request's address, so that the agent never sees a kernel pointer. */
const volatile __u64 secret = 0;

__u64 anchor;

/*
 * The compiler may not move sums across this. Left to itself it checks a value's bounds early, and
 * older verifiers lose them at an xor, an or, or a stay on the stack.
 */
static __always_inline __u64 settled(__u64 value)
{
	asm volatile("" : "+r"(value));
	return value;
}

/*
 * An atomic add that no earlier or later access can pass. Only one whose result is used is a
 * barrier: the compiler gives any other an instruction that orders nothing on arm64.
 */
static __always_inline __u64 add_in_order(__u64 *total, __u64 amount)
{
	return settled(__sync_fetch_and_add(total, amount));
}

/* Older verifiers allow no sums on a pointer, but let the difference of two be a number. */
static __always_inline __u64 number_of(const void *pointer)
{
	__u64 number = (__u64)pointer;

	asm("%0 -= %1" : "+r"(number) : "r"(&anchor));
	return number;
}

/* The way back. A pointer copied as bytes is a number too. */
static __always_inline const void *pointer_of(__u64 number)
{
	const void *base = &anchor;
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &base);
	return (const void *)(address + number); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
