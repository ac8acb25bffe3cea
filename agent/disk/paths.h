/* The block devices whose requests are one disk's: itself, or with NVMe multipath its paths. */
#ifndef AGENT_DISK_PATHS_H
#define AGENT_DISK_PATHS_H

#include <stdint.h>

#define MAX_PATHS 32

struct disk_paths {
	uint64_t diskseqs[MAX_PATHS]; /* 0 after the last */
	uint64_t scheduled; /* how many have an I/O scheduler, which hides the submitter */
};

#endif
