/*
 * The OSDs whose primary affinity the agent has lowered, and what it was. Each is written here,
 * durably, before anything is asked of the monitors.
 */
#ifndef AGENT_STEER_AFFINITY_RECORD_H
#define AGENT_STEER_AFFINITY_RECORD_H

#include <stddef.h>
#include <stdint.h>

#include "agent/core/state_dir.h"

#define AFFINITY_RECORD_NAME "ceph-affinities.csv"
#define AFFINITY_RECORD_MAX 256

enum affinity_stage {
	AFFINITY_PENDING, /* it is not known whether the monitors have made the change */
	AFFINITY_LOWERED,
	AFFINITY_OVERRIDDEN, /* someone else has changed it since, while the disk was sick */
};

struct affinity_entry {
	char fsid[40];
	uint32_t osd, affinity; /* the operator's, in 65,536ths */
	enum affinity_stage stage;
	char uuid[40];	    /* the OSD's */
	int64_t settled_ns; /* not stored: when a pending change can no longer be on its way */
};

struct affinity_record {
	const struct state_dir *dir;
	struct affinity_entry entries[AFFINITY_RECORD_MAX];
	size_t count;
};

/* No file is an empty record. Later changes are saved in the same directory. */
int affinity_record_load(struct affinity_record *record, const struct state_dir *dir,
			 struct error *err);

/* NULL if there is none. */
struct affinity_entry *affinity_record_find(struct affinity_record *record, const char *fsid,
					    uint32_t osd);

/* Adds or replaces an entry. If the file cannot be written, the record stays as it was. */
int affinity_record_put(struct affinity_record *record, struct affinity_entry entry,
			struct error *err);

/* These hold from now on, whether or not the file can be written. The last moves another entry. */
int affinity_record_advance(struct affinity_record *record, struct affinity_entry *entry,
			    enum affinity_stage stage, struct error *err);
int affinity_record_remove(struct affinity_record *record, struct affinity_entry *entry,
			   struct error *err);

#endif
