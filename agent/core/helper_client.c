#include "agent/core/helper_client.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/helper/server.h"

#define RING_STATES_BYTES (MAX_RINGS * sizeof(struct ring_state))

/* A job that may wait on a disk has no limit, so that nobody starts another beside it. */
#define JOB_SECONDS 30

static int await_reply(int socket, struct helper_reply *reply, int *fd, struct error *err)
{
	int received;
	ssize_t size = message_receive(socket, reply, sizeof(*reply), &received);

	if (size == sizeof(*reply) && reply->status == 0 && fd) {
		*fd = received;
		return received < 0 ? fail(err, "out of file descriptors; raise ulimit -n") : 0;
	}
	if (received >= 0)
		close(received);
	if (size != sizeof(*reply))
		return fail(err, "the privileged helper did not answer");
	if (reply->status == 0)
		return 0;
	*err = reply->error;
	return HELPER_REFUSED;
}

static int ask_for_fd(const struct helper *helper, enum helper_job job, uint32_t ring,
		      struct error *err)
{
	struct helper_reply reply;
	int fd = -1;

	return helper_ask(helper, &(struct helper_request){job, ring}, &reply, &fd, err) < 0 ? -1
											     : fd;
}

/* Takes over the descriptor, which is -1 after a failure. */
static void *map_table(int fd, size_t bytes, int protection, struct error *err)
{
	if (fd < 0)
		return NULL;
	void *table = mmap(NULL, bytes, protection, MAP_SHARED, fd, 0);
	if (table == MAP_FAILED)
		error_format(err, "cannot map the probes' tables: %m");
	close(fd);
	return table == MAP_FAILED ? NULL : table;
}

int helper_start(struct helper *helper, struct helper_settings settings, struct error *err)
{
	struct helper_reply hello;
	int ends[2], states_fd = -1;

	while (settings.ring_bytes / sizeof(struct ring_slot) <
	       RING_SLOTS_A_CPU * (size_t)sysconf(_SC_NPROCESSORS_CONF))
		settings.ring_bytes *= 2;
	if (settings.large_ring_bytes <= settings.ring_bytes)
		settings.large_ring_bytes = 0;
	*helper = (struct helper){.ring_bytes = settings.ring_bytes,
				  .large_ring_bytes = settings.large_ring_bytes};
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot start the privileged helper: %m");
	helper->socket = ends[0];
	helper->pid = fork();
	if (helper->pid == 0)
		helper_main(ends[1], settings);
	close(ends[1]);
	if (helper->pid < 0)
		return fail(err, "cannot start the privileged helper: %m");
	if (await_reply(helper->socket, &hello, &states_fd, err) < 0)
		return -1;
	helper->ring_states = map_table(states_fd, RING_STATES_BYTES, PROT_READ | PROT_WRITE, err);
	if (helper->ring_states)
		helper->ring_spares =
			map_table(ask_for_fd(helper, JOB_SPARES, 0, err),
				  sizeof(*helper->ring_spares), PROT_READ | PROT_WRITE, err);
	if (helper->ring_spares)
		helper->owners = map_table(ask_for_fd(helper, JOB_OWNERS, 0, err),
					   sizeof(*helper->owners), PROT_READ, err);
	return helper->owners ? 0 : -1;
}

void helper_stop(struct helper *helper)
{
	if (helper->ring_states)
		munmap(helper->ring_states, RING_STATES_BYTES);
	if (helper->ring_spares)
		munmap(helper->ring_spares, sizeof(*helper->ring_spares));
	if (helper->owners)
		munmap((void *)helper->owners, sizeof(*helper->owners));
	if (helper->pid != 0) {
		/* Not only close: a child of ours may hold the descriptor too. */
		shutdown(helper->socket, SHUT_RDWR);
		close(helper->socket);
	}
	if (helper->pid > 0)
		waitpid(helper->pid, NULL, 0);
	*helper = (struct helper){0};
}

int helper_ask(const struct helper *helper, const struct helper_request *request,
	       struct helper_reply *reply, int *fd, struct error *err)
{
	struct timeval limit = {.tv_sec = request->job >= JOB_FS_SPACE ? 0 : JOB_SECONDS};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot reach the privileged helper: %m");
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	int result = message_send(helper->socket, request, sizeof(*request), ends[1]) < 0
			     ? fail(err, "cannot reach the privileged helper: %m")
			     : 0;
	close(ends[1]);
	if (result == 0)
		result = await_reply(ends[0], reply, fd, err);
	close(ends[0]);
	return result;
}

static int command(const struct helper *helper, const struct helper_request *request,
		   struct error *err)
{
	struct helper_reply reply;

	return helper_ask(helper, request, &reply, NULL, err);
}

static int open_ring(const struct helper *helper, enum helper_job job, uint32_t *ring,
		     struct error *err)
{
	struct helper_reply reply;
	int fd = -1;

	if (helper_ask(helper, &(struct helper_request){job}, &reply, &fd, err) < 0)
		return -1;
	*ring = reply.ring;
	return fd;
}

int helper_open_ring(const struct helper *helper, uint32_t *ring, struct error *err)
{
	return open_ring(helper, JOB_OPEN_RING, ring, err);
}

int helper_close_ring(const struct helper *helper, uint32_t ring, uint32_t *large,
		      struct error *err)
{
	struct helper_reply reply;

	if (helper_ask(helper, &(struct helper_request){JOB_CLOSE_RING, ring}, &reply, NULL, err) <
	    0)
		return -1;
	*large = reply.ring;
	return 0;
}

int helper_open_large_ring(const struct helper *helper, uint32_t *number, struct error *err)
{
	return open_ring(helper, JOB_OPEN_LARGE_RING, number, err);
}

int helper_close_large_ring(const struct helper *helper, uint32_t number, struct error *err)
{
	return command(helper, &(struct helper_request){JOB_CLOSE_LARGE_RING, number}, err);
}

int helper_route(const struct helper *helper, uint32_t ring, const struct disk_paths *paths,
		 struct error *err)
{
	return command(helper,
		       &(struct helper_request){.job = JOB_ROUTE, .ring = ring, .paths = *paths},
		       err);
}

int helper_open_doorbell(const struct helper *helper, uint32_t ring, struct error *err)
{
	return ask_for_fd(helper, JOB_OPEN_DOORBELL, ring, err);
}

int helper_counters_fd(const struct helper *helper, struct error *err)
{
	return ask_for_fd(helper, JOB_COUNTERS, 0, err);
}

int helper_list_openers(const struct helper *helper, struct error *err)
{
	return ask_for_fd(helper, JOB_OPENERS, 0, err);
}

int helper_set_counting(const struct helper *helper, bool counting, struct error *err)
{
	return command(
		helper,
		&(struct helper_request){.job = counting ? JOB_START_COUNTING : JOB_STOP_COUNTING},
		err);
}

int helper_audit(const struct helper *helper, uint32_t ring, const uint64_t *requests, size_t count,
		 struct error *err)
{
	for (size_t done = 0; done < count; done += HELPER_MAX_AUDITS) {
		struct helper_request request = {
			JOB_AUDIT, ring,
			count - done < HELPER_MAX_AUDITS ? count - done : HELPER_MAX_AUDITS};

		memcpy(request.requests, requests + done, request.count * sizeof(*requests));
		if (command(helper, &request, err) < 0)
			return -1;
	}
	return 0;
}

int helper_space(const struct helper *helper, enum helper_job job, const char *name,
		 struct space *space, struct error *err)
{
	struct helper_request request = {.job = job};
	struct helper_reply reply;

	snprintf(request.name, sizeof(request.name), "%s", name);
	if (helper_ask(helper, &request, &reply, NULL, err) < 0)
		return -1;
	*space = reply.space;
	return 0;
}

int helper_md_flag(const struct helper *helper, enum helper_job job, const char *array,
		   const char *member, int64_t *pause_ns, struct error *err)
{
	struct helper_request request = {.job = job};
	struct helper_reply reply;

	snprintf(request.name, sizeof(request.name), "%s", array);
	snprintf(request.member, sizeof(request.member), "%s", member);
	int result = helper_ask(helper, &request, &reply, NULL, err);
	*pause_ns = result == 0 ? reply.took_ns : 0;
	return result;
}

int helper_smartctl(const struct helper *helper, const char *device, const char *type,
		    struct error *err)
{
	struct helper_request request = {.job = JOB_SMARTCTL};
	struct helper_reply reply;
	int fd = -1;

	snprintf(request.name, sizeof(request.name), "%s", device);
	snprintf(request.member, sizeof(request.member), "%s", type);
	return helper_ask(helper, &request, &reply, &fd, err) < 0 ? -1 : fd;
}
