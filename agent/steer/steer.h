/*
 * The stage that moves reads off sick disks, in md RAID1 and in Ceph. It adds `steered` and
 * `not_steered` to a disk's status, and `steer_problem` to the host's.
 */
#ifndef AGENT_STEER_STEER_H
#define AGENT_STEER_STEER_H

#include "agent/steer/ceph_target.h"
#include "agent/steer/md_target.h"

struct steer_settings {
	enum steer_mode md, ceph;
	int64_t gap_ns;
	uint64_t ceph_limit; /* see struct affinities */
};

/* Zero it to start. Start and stop each steerer through its worker. */
struct steer {
	struct stage stage;
	struct steerer md, ceph;
	struct md_target md_target;
	struct ceph_target ceph_target;
};

void steer_init(struct steer *steer, struct steer_services services,
		struct steer_settings settings);
void steer_free(struct steer *steer);

#endif
