/* What the two ends of the agent's socket share. */
#ifndef AGENT_SERVE_CONTROL_ADDRESS_H
#define AGENT_SERVE_CONTROL_ADDRESS_H

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/core/directories.h"

#define CONTROL_TIMEOUT_S 5
#define CONTROL_LONGEST_REQUEST (64 << 10) /* with its newline */

/* Through a descriptor, because a socket's path may not be much over 100 bytes. */
static inline struct sockaddr_un control_address(int run_dir)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" CONTROL_SOCKET,
		 run_dir);
	return address;
}

#endif
