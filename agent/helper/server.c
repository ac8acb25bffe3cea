#include "agent/helper/server.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/helper/md_flag.h"
#include "agent/helper/probes.h"
#include "agent/helper/smartctl.h"
#include "agent/helper/space.h"
#include "base/clock.h"
#include "base/units.h"

#define MAX_CHILDREN 512 /* jobs stuck on hung disks must not pile up */
#define CHILD_SECONDS 10
#define HELPER_FD 3

struct server {
	int socket;
	struct probes *probes;
	int children;
	bool may_steer;
	const char *state_dir;
	struct smartctl smartctl;
};

/*
 * Making rings, NVMe admin commands and md flags, and reaching mount points under private folders.
 * The last two are for smartctl: ATA and SCSI commands, and the node that it makes for MegaRAID.
 */
static const cap_value_t needed[] = {CAP_BPF, CAP_SYS_ADMIN, CAP_DAC_READ_SEARCH, CAP_SYS_RAWIO,
				     CAP_MKNOD};

static int shed_capabilities(bool for_smart, struct error *err)
{
	cap_t had = cap_get_proc(), kept = cap_init();

	for (size_t i = 0; i < COUNT_OF(needed) - (for_smart ? 0 : 2); i++) {
		cap_flag_value_t value = CAP_CLEAR;

		cap_get_flag(had, needed[i], CAP_EFFECTIVE, &value);
		cap_set_flag(kept, CAP_PERMITTED, 1, &needed[i], value);
		cap_set_flag(kept, CAP_EFFECTIVE, 1, &needed[i], value);
	}
	bool failed = cap_set_proc(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0;
	if (failed)
		error_format(err, "the helper cannot shed its capabilities: %m");
	cap_free(had);
	cap_free(kept);
	return failed ? -1 : 0;
}

/* Sends a job's result, which is -1, or else a descriptor to hand over if `is_fd`. */
static void answer(int socket, struct helper_reply *reply, int result, bool is_fd)
{
	reply->status = result < 0 ? -1 : 0;
	message_send(socket, reply, sizeof(*reply), is_fd ? result : -1);
	if (is_fd && result >= 0)
		close(result);
}

static pid_t fork_child(struct server *server)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		server->children--;
	pid_t child = server->children < MAX_CHILDREN ? fork() : -1;
	server->children += child > 0;
	return child;
}

/* Returns the pipe that it writes to. */
static int start_smartctl(struct server *server, const struct helper_request *request,
			  struct error *err)
{
	int ends[2];

	if (smartctl_prepare(&server->smartctl, request->name, request->member, err) < 0)
		return -1;
	if (pipe(ends) < 0)
		return fail(err, "pipe: %m");
	pid_t child = fork_child(server);
	if (child == 0)
		smartctl_exec(&server->smartctl, request->name, request->member, ends[1]);
	close(ends[1]);
	if (child > 0)
		return ends[0];
	close(ends[0]);
	return fail(err, "too many jobs are waiting on disks");
}

static int do_slow_job(const struct server *server, const struct helper_request *request,
		       struct helper_reply *reply)
{
	if (request->job == JOB_MD_SET && !server->may_steer)
		return fail(&reply->error, "steering was not asked for at the start");
	if (request->job >= JOB_MD_SET)
		return md_flag(server->state_dir, request, &reply->error);
	alarm(CHILD_SECONDS);
	return (request->job == JOB_FS_SPACE ? space_of_filesystem : space_of_namespace)(
		request->name, &reply->space, &reply->error);
}

/* In a child, so that a hung disk holds up no other job. */
static void do_in_child(struct server *server, const struct helper_request *request, int asker)
{
	struct helper_reply reply = {0};

	pid_t child = fork_child(server);
	if (child < 0) {
		answer(asker, &reply, fail(&reply.error, "too many jobs are waiting on disks"),
		       false);
	} else if (child == 0) {
		/* Nor may it keep the probes attached once the helper has gone. */
		close(server->socket);
		probes_detach(server->probes);
		int64_t start_ns = clock_now_ns();
		int result = do_slow_job(server, request, &reply);
		reply.took_ns = clock_now_ns() - start_ns;
		answer(asker, &reply, result, false);
		_exit(EXIT_SUCCESS);
	}
}

static void do_job(struct server *server, const struct helper_request *request, int asker)
{
	struct helper_reply reply = {0};
	struct error *err = &reply.error;
	int result;

	switch (request->job) {
	case JOB_OPEN_RING:
		result = probes_open_ring(server->probes, &reply.ring, err);
		break;
	case JOB_OPEN_DOORBELL:
		result = probes_open_doorbell(server->probes, request->ring, err);
		break;
	case JOB_CLOSE_RING:
		result = probes_close_ring(server->probes, request->ring, &reply.ring, err);
		break;
	case JOB_OPEN_LARGE_RING:
		result = probes_open_large_ring(server->probes, &reply.ring, err);
		break;
	case JOB_CLOSE_LARGE_RING:
		result = probes_close_large_ring(server->probes, request->ring, err);
		break;
	case JOB_SPARES:
		result = probes_spares_fd(server->probes, err);
		break;
	case JOB_ROUTE:
		result = probes_route(server->probes, request->ring, &request->paths, err);
		break;
	case JOB_AUDIT:
		result = probes_audit(server->probes, request->ring, request->requests,
				      request->count, err);
		break;
	case JOB_COUNTERS:
		result = probes_counters_fd(server->probes, err);
		break;
	case JOB_OWNERS:
		result = probes_owners_fd(server->probes, err);
		break;
	case JOB_OPENERS:
		result = probes_list_openers(server->probes, err);
		break;
	case JOB_START_COUNTING:
	case JOB_STOP_COUNTING:
		probes_set_counting(server->probes, request->job == JOB_START_COUNTING);
		result = 0;
		break;
	case JOB_SMARTCTL:
		result = start_smartctl(server, request, err);
		break;
	case JOB_FS_SPACE:
	case JOB_NVME_SPACE:
	case JOB_MD_SET:
	case JOB_MD_CLEAR:
	case JOB_MD_FORGET:
		do_in_child(server, request, asker);
		return;
	default:
		result = fail(err, "the helper has no such job");
	}
	answer(asker, &reply, result,
	       request->job == JOB_OPEN_RING || request->job == JOB_OPEN_DOORBELL ||
		       request->job == JOB_OPEN_LARGE_RING || request->job == JOB_SPARES ||
		       request->job == JOB_COUNTERS || request->job == JOB_OWNERS ||
		       request->job == JOB_OPENERS || request->job == JOB_SMARTCTL);
}

static void serve_requests(struct server *server)
{
	struct helper_request request;
	ssize_t size;
	int asker;

	while ((size = message_receive(server->socket, &request, sizeof(request), &asker)) > 0) {
		if (asker < 0)
			continue;
		if (size != sizeof(request) || !memchr(request.name, '\0', sizeof(request.name)) ||
		    !memchr(request.member, '\0', sizeof(request.member)))
			request.job = 0;
		do_job(server, &request, asker);
		close(asker);
	}
}

static int serve(int socket, struct helper_settings settings)
{
	struct helper_reply hello = {0};
	struct server server = {
		.socket = socket, .may_steer = settings.may_steer, .state_dir = settings.state_dir};

	/* Ctrl-C reaches the whole process group, and the agent decides when both stop. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	prctl(PR_SET_NAME, "blkcast-helper");

	server.smartctl = (struct smartctl){settings.may_read_smart ? smartctl_find() : NULL,
					    settings.smart_devices, -1};
	server.probes = probes_attach(settings.ring_bytes, settings.large_ring_bytes, &hello.error);
	bool ready = server.probes && shed_capabilities(server.smartctl.program, &hello.error) == 0;
	answer(socket, &hello, ready ? probes_ring_states_fd(server.probes, &hello.error) : -1,
	       true);
	if (ready)
		serve_requests(&server);
	probes_detach(server.probes);
	free(server.smartctl.program);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

void helper_main(int socket, struct helper_settings settings)
{
	if (settings.log_fd)
		dup2(settings.log_fd, STDERR_FILENO);
	/* Locks and pipes that it inherited would outlive the agent. */
	dup2(socket, HELPER_FD);
	closefrom(HELPER_FD + 1);
	dup2(STDERR_FILENO, STDOUT_FILENO);
	_exit(serve(HELPER_FD, settings));
}
