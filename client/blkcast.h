/*
 * libblkcast: asks the blkcast agent how long a read would take on each disk. See libblkcast(3).
 *
 * Every function may be called from any thread. Only blkcast_open, blkcast_close and the two
 * blkcast_find functions make system calls; the rest take no lock and never wait.
 */
#ifndef BLKCAST_H
#define BLKCAST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct blkcast;

/* The storage behind a file. A plain value: copy it freely. It holds across agent restarts. */
struct blkcast_disk {
	uint64_t device;
};

enum blkcast_state {
	BLKCAST_UNKNOWN, /* no agent, a stuck one, a disk that it does not trace, or lost events */
	BLKCAST_FAST,
	BLKCAST_SLOW /* a run of slow I/O is starting or under way */
};

struct blkcast_verdict {
	enum blkcast_state state;
	int lasting;	      /* it has been slower than it should be for seconds or more */
	double share;	      /* of its usual reads that it should get now, from 0 to 1 */
	int64_t age_ns;	      /* since the agent worked this out; -1 if it has said nothing */
	int64_t threshold_ns; /* what counts as slow for it; 0 if not known */
};

/*
 * `run_dir` is the agent's, or NULL for /run/blkcast. It succeeds with no agent there, and picks
 * one up whenever it starts. Returns 0, or a negative errno: -EACCES if the caller is not in the
 * agent's group.
 */
int blkcast_open(const char *run_dir, struct blkcast **client);

/* No other call on the client may be under way. NULL is allowed. */
void blkcast_close(struct blkcast *client);

/* For a file, a directory or a block device. Each returns 0, or a negative errno. */
int blkcast_find_path(const char *path, struct blkcast_disk *disk);
int blkcast_find_fd(int fd, struct blkcast_disk *disk);

/*
 * `verdict` may be NULL. Storage that spans several disks is as bad as the worst of them. A NULL
 * client knows nothing, here and below, so a failed open needs no second code path.
 */
enum blkcast_state blkcast_read(const struct blkcast *client, struct blkcast_disk disk,
				struct blkcast_verdict *verdict);

/*
 * How long a read of that size would take if it were sent now; -1 if that is not known. A size of 0
 * stands for the commonest on that disk.
 */
int64_t blkcast_expected_ns(const struct blkcast *client, struct blkcast_disk disk, size_t bytes);

/*
 * The index of the replica to read. That is `preferred` unless another is expected to be clearly
 * quicker, and always when nothing is known. `count` is at least 1.
 */
size_t blkcast_pick(const struct blkcast *client, const struct blkcast_disk *replicas, size_t count,
		    size_t preferred);

/* The same, for a read of that size, where blkcast_pick assumes the commonest. */
size_t blkcast_pick_sized(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t preferred, size_t bytes);

/* Whether to take a read that a peer on another host could serve instead. Ask for each one. */
int blkcast_admit(const struct blkcast *client, struct blkcast_disk disk);

/* How long to wait on a read of the commonest size before asking for a hedge; -1 if not known. */
int64_t blkcast_hedge_delay_ns(const struct blkcast *client, struct blkcast_disk disk);

/* Once that time is up: the replica for a second read, or `first` if no other would do better. */
size_t blkcast_pick_hedge(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t first);

#ifdef __cplusplus
}
#endif

#endif
