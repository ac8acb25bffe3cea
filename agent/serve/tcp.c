#include "agent/serve/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

int tcp_resolve(struct tcp_address *address, const char *text, struct error *err)
{
	const char *colon = strrchr(text, ':');
	struct addrinfo *found;
	uint64_t port;
	char host[256];

	if (!colon || !parse_count(colon + 1, UINT16_MAX, &port) || port == 0)
		return fail(err, "expected HOST:PORT, with a port from 1 to %d", UINT16_MAX);
	int brackets = text[0] == '[' && colon > text + 1 && colon[-1] == ']';
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * brackets, text + brackets);
	int status = getaddrinfo(*host ? host : "0.0.0.0", colon + 1,
				 &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (status)
		return fail(err, "%s", gai_strerror(status));
	*address = (struct tcp_address){.text = text, .size = found->ai_addrlen};
	memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

int tcp_listen(const struct tcp_address *address)
{
	int fd = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -1;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(fd, (const struct sockaddr *)&address->socket, address->size) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;
	int cause = errno;
	close(fd);
	errno = cause;
	return -1;
}
