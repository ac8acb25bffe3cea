/* Serves /metrics, on a thread of its own, so that no scraper can hold up anything else. */
#ifndef AGENT_SERVE_HTTP_H
#define AGENT_SERVE_HTTP_H

#include <sys/socket.h>

#include "agent/serve/status.h"

#define DEFAULT_LISTEN "127.0.0.1:9564"

struct http_address {
	const char *text; /* NULL for no server */
	bool optional;	  /* if it is taken, the agent does without */
	socklen_t size;
	struct sockaddr_storage socket;
};

/* Takes HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 address. */
int http_resolve(struct http_address *address, const char *text, struct error *err);

struct http {
	int listener; /* -1 if there is none */
	struct MHD_Daemon *daemon;
};

/* The first may need root, and the second must not have it. http_stop is safe after either fails.
 */
int http_listen(struct http *http, const struct http_address *address, struct error *err);
int http_start(struct http *http, struct status_sources *sources, struct error *err);
void http_stop(struct http *http);

#endif
