/*
 * What the agent may ask of the helper. Each request carries a socket of its own for the reply, so
 * any thread can ask, and give up, without confusing another.
 */
#ifndef AGENT_HELPER_PROTOCOL_H
#define AGENT_HELPER_PROTOCOL_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "agent/disk/paths.h"
#include "base/error.h"

/* Fixed before the agent drops root. */
struct helper_settings {
	uint32_t ring_bytes; /* a power of two, a page or more */
	bool may_steer, may_read_smart;
	int log_fd; /* to be its standard error, and smartctl's; 0 to share the caller's */
	char *const
		*smart_devices; /* that smartctl may read besides those it finds; see smartctl.h */
	uint32_t large_ring_bytes; /* a greater power of two, or 0 if no disk is to borrow one */
	const char *state_dir;	   /* for the receipts of md flags; NULL if there are to be none */
};

enum helper_job {
	JOB_OPEN_RING = 1,   /* the reply has its index and descriptor */
	JOB_OPEN_DOORBELL,   /* ring. The reply has its descriptor */
	JOB_CLOSE_RING,	     /* ring. The reply has the number of the large one that it had, or 0 */
	JOB_OPEN_LARGE_RING, /* the reply has its number and descriptor */
	JOB_CLOSE_LARGE_RING, /* ring: its number */
	JOB_SPARES,	      /* the reply has the descriptor of their queue */
	JOB_ROUTE,	      /* ring, paths */
	JOB_AUDIT,	      /* ring, count, requests */
	JOB_COUNTERS,	      /* the reply has their descriptor */
	JOB_OWNERS,	      /* the reply has the descriptor of their table */
	JOB_OPENERS,	      /* the reply has a descriptor to read them from */
	JOB_START_COUNTING,
	JOB_STOP_COUNTING,
	JOB_SMARTCTL, /* name: a device, or none to scan; member: its type. The reply has a pipe */
	JOB_FS_SPACE, /* name: a mount point */
	JOB_NVME_SPACE, /* name: a namespace, such as nvme0n1 */
	JOB_MD_SET,	/* name: an array; member. Refused unless allowed at the start */
	JOB_MD_CLEAR,	/* name, member. Refused unless a helper set the flag; see md_flag.h */
	JOB_MD_FORGET,	/* name, member: gives up the right to clear it */
};

#define HELPER_MAX_AUDITS 256

struct helper_request {
	uint32_t job, ring;
	uint64_t count, requests[HELPER_MAX_AUDITS];
	struct disk_paths paths;
	char name[PATH_MAX], member[64];
};

struct space {
	uint64_t used, size; /* in any one unit */
};

/* The helper also sends one unasked when it has started, with a descriptor for the rings' state. */
struct helper_reply {
	int32_t status; /* 0, or -1 with `error` */
	uint32_t ring;
	struct space space;
	int64_t took_ns;
	struct error error;
};

/* One message, and a descriptor unless `fd` is -1. It never waits. Returns as send does. */
ssize_t message_send(int socket, const void *message, size_t size, int fd);

/*
 * Returns the size sent, which may exceed `size`; 0 when the peer has gone. `*fd` is -1 if none
 * came.
 */
ssize_t message_receive(int socket, void *message, size_t size, int *fd);

#endif
