/* Serves /metrics and /check, on a thread of its own, so that no scraper can hold up anything else.
 */
#ifndef AGENT_SERVE_HTTP_H
#define AGENT_SERVE_HTTP_H

#include "agent/serve/status.h"
#include "agent/serve/tcp.h"

#define DEFAULT_LISTEN "127.0.0.1:9564"

struct http {
	int listener; /* -1 if there is none */
	struct MHD_Daemon *daemon;
};

/* The first may need root, and the second must not have it. http_stop is safe after either fails.
 */
int http_listen(struct http *http, const struct tcp_address *address, struct error *err);
int http_start(struct http *http, struct status_sources *sources, struct error *err);
void http_stop(struct http *http);

#endif
