/* Whose I/O it is. All the processes of one name in one cgroup are one owner. */
#ifndef MODEL_TRACE_OWNER_H
#define MODEL_TRACE_OWNER_H

#include <stdint.h>

#define OWNER_NAME_BYTES 16
#define OWNER_CGROUP_BYTES 256

enum owner_kind {
	OWNER_UNKNOWN,
	OWNER_PROCESS,
	OWNER_KERNEL,	 /* a kernel thread, such as a journal's */
	OWNER_WRITEBACK, /* dirty pages being written; the cgroup, if known, is whose they are */
};

/* Both texts are valid UTF-8 with no control characters, and are otherwise anyone's choice. */
struct owner {
	enum owner_kind kind;
	char name[OWNER_NAME_BYTES];	 /* the command name, "writeback" or "unknown" */
	char cgroup[OWNER_CGROUP_BYTES]; /* its path; empty if not known */
};

#define OWNER_NOT_KNOWN ((struct owner){OWNER_UNKNOWN, "unknown"})

/* "unknown", "process", "kernel" or "writeback". */
const char *owner_kind_name(enum owner_kind kind);

/* Where the numbers of `struct io` are looked up. It always answers, perhaps with OWNER_UNKNOWN. */
struct owner_source {
	struct owner (*find)(const void *context, uint32_t number);
	const void *context;
};

struct owner_unit {
	char text[96];
};

/* The systemd unit, container or pod that the cgroup's path shows; empty if it shows none. */
struct owner_unit owner_unit(const struct owner *owner);

#endif
