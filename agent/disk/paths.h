/* The block devices whose I/O is one disk's: itself, and with NVMe multipath its paths. */
#ifndef AGENT_DISK_PATHS_H
#define AGENT_DISK_PATHS_H

#include <stdint.h>

#define MAX_PATHS 32

struct disk_paths {
	uint64_t diskseqs[MAX_PATHS]; /* 0 after the last */
};

#endif
