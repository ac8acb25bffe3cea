/* The TCP addresses that the agent listens on. */
#ifndef AGENT_SERVE_TCP_H
#define AGENT_SERVE_TCP_H

#include <stdbool.h>
#include <sys/socket.h>

#include "base/error.h"

struct tcp_address {
	const char *text; /* NULL for no server */
	bool optional;	  /* if it is taken, the agent does without */
	socklen_t size;
	struct sockaddr_storage socket;
};

/* Takes HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. */
int tcp_resolve(struct tcp_address *address, const char *text, struct error *err);

/* A listening socket that does not block, or -1 with errno set. */
int tcp_listen(const struct tcp_address *address);

#endif
