/*
 * The operator's pauses of judging and steering, each for one disk or for the host. A disk's goes
 * by its identity, so it holds while the disk is away and when it comes back under another name.
 * Any thread but the tracer may call. Each start and end is an event.
 */
#ifndef AGENT_SLOWNESS_PAUSES_H
#define AGENT_SLOWNESS_PAUSES_H

#include "agent/core/events.h"
#include "agent/disk/inventory.h"
#include "base/units.h"

#define PAUSE_LONGEST_NS (30 * (86400 * NS_PER_S))
#define PAUSE_REASON_BYTES 200
#define PAUSES_MOST 2048

struct pause {
	struct identity id;	    /* empty for the host's */
	char name[DISK_NAME_BYTES]; /* that the disk had when it was paused */
	char reason[PAUSE_REASON_BYTES + 1];
	int64_t length_ns;
	int64_t end_ns; /* on the agent's clock, so that setting the date does not move it */
};

struct pauses {
	pthread_mutex_t lock;
	struct events *events;
	struct pause *each;
	size_t count;
	_Atomic uint64_t changes;
};

void pauses_init(struct pauses *pauses, struct events *events);
void pauses_free(struct pauses *pauses);

/* One that begins now. Its texts are made printable, and cut to fit. */
struct pause pause_new(const char *id, const char *name, const char *reason, int64_t length_ns);

/* Takes the place of any earlier pause of that disk, or of the host. */
int pauses_start(struct pauses *pauses, const struct pause *pause, struct error *err);

/* For one that an earlier run started. It gives way to one of this run, and is no new event. */
int pauses_restore(struct pauses *pauses, const struct pause *pause, struct error *err);

/* Ends the pause with exactly that id, if there is one. */
void pauses_end(struct pauses *pauses, const char *id);

/* Ends those whose time is up. */
void pauses_expire(struct pauses *pauses);

/* Whether the disk's own pause or the host's holds. `found`, unless NULL, gets the later to end. */
bool pauses_find(struct pauses *pauses, const char *id, struct pause *found);

/* `name` and `id`, which are null for the host; `reason`, `until`, `duration_s`, `remaining_s`. */
json_object *pause_json(const struct pause *pause);
json_object *pauses_json(struct pauses *pauses);

#endif
