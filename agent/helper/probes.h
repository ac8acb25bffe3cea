/* Loads the BPF probes and makes their rings. This needs privilege, so only the helper uses it. */
#ifndef AGENT_HELPER_PROBES_H
#define AGENT_HELPER_PROBES_H

#include "agent/helper/protocol.h"

struct probes;

/* If the probes cannot run here, the message says what is missing and what to do. */
struct probes *probes_attach(uint32_t ring_bytes, uint32_t large_ring_bytes, struct error *err);
void probes_detach(struct probes *probes);

/* A descriptor that maps a struct ring_state for each ring. The caller closes it. */
int probes_ring_states_fd(const struct probes *probes, struct error *err);

/* The same for a struct disk_counters for each ring. It can be mapped only for reading. */
int probes_counters_fd(const struct probes *probes, struct error *err);
void probes_set_counting(struct probes *probes, bool counting);

/* The same for the struct owner_table. */
int probes_owners_fd(const struct probes *probes, struct error *err);

/* The same for the struct ring_spares. */
int probes_spares_fd(const struct probes *probes, struct error *err);

/* Makes a ring, which no disk feeds yet. Returns its descriptor, which the caller closes. */
int probes_open_ring(struct probes *probes, uint32_t *ring, struct error *err);

/* The same for its doorbell, which stays until the ring's number is used again. */
int probes_open_doorbell(struct probes *probes, uint32_t ring, struct error *err);

/* `large` gets the number of the large ring that its disk had borrowed, which stays, or 0. */
int probes_close_ring(struct probes *probes, uint32_t ring, uint32_t *large, struct error *err);

/* As for a disk's own. It is lent only once the caller has put its number among the spares. */
int probes_open_large_ring(struct probes *probes, uint32_t *number, struct error *err);
int probes_close_large_ring(struct probes *probes, uint32_t number, struct error *err);

/* From now on exactly these feed the ring. */
int probes_route(struct probes *probes, uint32_t ring, const struct disk_paths *paths,
		 struct error *err);

/*
 * A descriptor to read the block devices that processes have open from, each as 32 bits with the
 * major number above the lower 20. The caller closes it.
 */
int probes_list_openers(const struct probes *probes, struct error *err);

/* Puts an EVENT_FREE in the ring for each request that the kernel no longer holds. */
int probes_audit(struct probes *probes, uint32_t ring, const uint64_t *requests, size_t count,
		 struct error *err);

#endif
