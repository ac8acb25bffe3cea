/*
 * The agent's side of the privileged helper. Any thread but the tracer may call it, as calls wait.
 */
#ifndef AGENT_CORE_HELPER_CLIENT_H
#define AGENT_CORE_HELPER_CLIENT_H

#include "agent/helper/protocol.h"
#include "bpf/owners.h"
#include "bpf/ring.h"

struct helper {
	pid_t pid;
	int socket; /* hangs up if the helper dies, which detaches the probes */
	uint32_t ring_bytes, large_ring_bytes;
	struct ring_state *ring_states; /* by ring */
	struct ring_spares *ring_spares;
	const struct owner_table *owners;
};

/*
 * Forks the helper and waits until its probes are attached. Call it before starting any thread.
 * helper_stop is safe after a failure.
 */
int helper_start(struct helper *helper, struct helper_settings settings, struct error *err);
void helper_stop(struct helper *helper);

/* A failure that the helper reported, as against -1, when it is not known what it did. */
#define HELPER_REFUSED (-2)

/* Sends any request. If `fd` is not NULL, it gets the descriptor that comes with the reply. */
int helper_ask(const struct helper *helper, const struct helper_request *request,
	       struct helper_reply *reply, int *fd, struct error *err);

/* As in probes.h. */
int helper_open_ring(const struct helper *helper, uint32_t *ring, struct error *err);
int helper_open_doorbell(const struct helper *helper, uint32_t ring, struct error *err);
int helper_close_ring(const struct helper *helper, uint32_t ring, uint32_t *large,
		      struct error *err);
int helper_open_large_ring(const struct helper *helper, uint32_t *number, struct error *err);
int helper_close_large_ring(const struct helper *helper, uint32_t number, struct error *err);
int helper_route(const struct helper *helper, uint32_t ring, const struct disk_paths *paths,
		 struct error *err);
int helper_counters_fd(const struct helper *helper, struct error *err);
int helper_list_openers(const struct helper *helper, struct error *err);
int helper_set_counting(const struct helper *helper, bool counting, struct error *err);
int helper_audit(const struct helper *helper, uint32_t ring, const uint64_t *requests, size_t count,
		 struct error *err);

/* As in space.h. It waits for as long as the disk does. */
int helper_space(const struct helper *helper, enum helper_job job, const char *name,
		 struct space *space, struct error *err);

/* As md_flag. The array may hold up I/O for as long as this takes. */
int helper_md_flag(const struct helper *helper, enum helper_job job, const char *array,
		   const char *member, int64_t *pause_ns, struct error *err);

/* As in smartctl.h. Returns a pipe with its output. */
int helper_smartctl(const struct helper *helper, const char *device, const char *type,
		    struct error *err);

#endif
