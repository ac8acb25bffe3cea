/*
 * usage: watcher RUN_DIR PATH
 * Reads a disk's verdict without pause from two threads, and prints the time and the state whenever
 * that changes, with the age. A seccomp filter kills it if a lookup makes a system call.
 */
#include <blkcast.h>
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct blkcast *client;
static struct blkcast_disk disk;
static atomic_long lookups;

/* Where the clock has no vDSO, reading it is the one call allowed. */
static void forbid_system_calls(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) < 0)
		err(1, "seccomp");
}

static void *look_up_for_ever(void *unused)
{
	struct blkcast_disk both[] = {disk, disk};

	/* The sanitizers make calls of their own. */
#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
	forbid_system_calls();
#else
	(void)forbid_system_calls;
#endif
	for (;; lookups++) {
		blkcast_read(client, disk, NULL);
		blkcast_expected_ns(client, disk, 65536);
		blkcast_admit(client, disk);
		blkcast_hedge_delay_ns(client, disk);
		blkcast_pick_hedge(client, both, 2, blkcast_pick(client, both, 2, 0));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static const char *const names[] = {"unknown", "fast", "slow"};
	pthread_t thread;
	int shown = -1;

	if (argc != 3 || blkcast_open(argv[1], &client) < 0 ||
	    blkcast_find_path(argv[2], &disk) < 0)
		errx(1, "cannot open the board or find the disk");
	pthread_create(&thread, NULL, look_up_for_ever, NULL);
	for (long before = 0;; usleep(5000)) {
		struct blkcast_verdict verdict;
		struct timespec now;

		/* Only once the other thread has moved on, which shows that it is never held up. */
		if ((int)blkcast_read(client, disk, &verdict) == shown || lookups == before)
			continue;
		shown = (int)verdict.state;
		before = lookups;
		clock_gettime(CLOCK_REALTIME, &now);
		printf("%lld %s %lld\n", now.tv_sec * 1000LL + now.tv_nsec / 1000000, names[shown],
		       (long long)verdict.age_ns);
		fflush(stdout);
	}
}
