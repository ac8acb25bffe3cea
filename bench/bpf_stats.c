/*
 * Keeps the kernel's BPF run-time statistics on for as long as it lives. Unlike the sysctl, that
 * cannot be left on by mistake.
 */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	static union bpf_attr attr = {.enable_stats.type = BPF_STATS_RUN_TIME};

	if (syscall(SYS_bpf, BPF_ENABLE_STATS, &attr, sizeof(attr.enable_stats)) < 0) {
		perror("cannot switch on BPF statistics");
		return 1;
	}
	puts("on");
	fflush(stdout);
	pause();
	return 0;
}
