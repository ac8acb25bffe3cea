/* Asks the agent for the probes' counters, and maps them. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/handle.h"

#define TIMEOUT_US 200000 /* an agent that is stopped must not hold the program up for long */

/* Through a descriptor, because a socket's path may not be much over 100 bytes. */
static int connect_to_agent(const char *run_dir)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct timeval timeout = {.tv_usec = TIMEOUT_US};
	int directory = open(run_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int agent = directory < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
		 directory);
	if (agent >= 0 &&
	    (setsockopt(agent, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	     setsockopt(agent, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	     connect(agent, (struct sockaddr *)&address, sizeof(address)) < 0)) {
		close(agent);
		agent = -1;
	}
	if (directory >= 0)
		close(directory);
	return agent;
}

/* Returns the descriptor, or -1. */
static int ask_for_counters(int agent, uint64_t *id)
{
	static const char request[] = COUNTERS_REQUEST "\n";
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char text[17] = "";
	struct iovec data = {text, sizeof(text) - 1};
	/* Without the padding, where a second descriptor would fit and be leaked. */
	struct msghdr reply = {.msg_iov = &data,
			       .msg_iovlen = 1,
			       .msg_control = control,
			       .msg_controllen = CMSG_LEN(sizeof(int))};
	int fd = -1;

	if (send(agent, request, sizeof(request) - 1, MSG_NOSIGNAL) < 0 ||
	    recvmsg(agent, &reply, MSG_CMSG_CLOEXEC) < 0)
		return -1;
	const struct cmsghdr *header = CMSG_FIRSTHDR(&reply);
	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	*id = strtoull(text, NULL, 16);
	return fd;
}

void blkcast_attach_counters(struct blkcast *client)
{
	const struct board *board = client->board;
	uint64_t id = board->counters_id;

	if (board->format != BOARD_FORMAT || !board->heartbeat_ns || !id ||
	    id == client->counters_id)
		return;
	int agent = connect_to_agent(client->run_dir);
	if (agent < 0)
		return;
	int fd = ask_for_counters(agent, &id);
	close(agent);
	if (fd < 0)
		return;
	client->counters_id = 0;
	if (blkcast_map_over(client->counters, COUNTERS_BYTES, fd))
		client->counters_id = id;
	close(fd);
}
