#include "agent/serve/http.h"

#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/serve/exposition.h"
#include "base/log.h"

#define MAX_CONNECTIONS 256U
#define PATIENCE_S 10U

int http_resolve(struct http_address *address, const char *text, struct error *err)
{
	const char *colon = strrchr(text, ':');
	struct addrinfo *found;
	uint64_t port;
	char host[256];

	if (!colon || !parse_count(colon + 1, UINT16_MAX, &port) || port == 0)
		return fail(err, "expected HOST:PORT, such as " DEFAULT_LISTEN ", or off");
	int brackets = text[0] == '[' && colon > text + 1 && colon[-1] == ']';
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * brackets, text + brackets);
	int status = getaddrinfo(*host ? host : "0.0.0.0", colon + 1,
				 &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
	if (status)
		return fail(err, "%s", gai_strerror(status));
	*address = (struct http_address){.text = text, .size = found->ai_addrlen};
	memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}

int http_listen(struct http *http, const struct http_address *address, struct error *err)
{
	*http = (struct http){-1};
	if (!address->text)
		return 0;
	http->listener =
		socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (http->listener >= 0 &&
	    setsockopt(http->listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
	    bind(http->listener, (const struct sockaddr *)&address->socket, address->size) == 0 &&
	    listen(http->listener, SOMAXCONN) == 0) {
		log_line("metrics are at http://%s/metrics", address->text);
		return 0;
	}
	error_format(err, "cannot serve metrics on %s: %m; give --listen another address, or off",
		     address->text);
	http_stop(http);
	if (address->optional)
		log_line("%s", err->text);
	return address->optional ? 0 : -1;
}

/* Takes over the text. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned code, char *text)
{
	struct MHD_Response *response =
		text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE)
		     : NULL;

	if (!response) {
		free(text);
		return MHD_NO;
	}
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	enum MHD_Result result = MHD_queue_response(connection, code, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *sources, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			       strdup("only GET is served\n"));
	if (strcmp(url, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND, strdup("only /metrics is served\n"));
	json_object *status = status_object(sources, STATUS_FIGURES);
	char *text = exposition_of(status);
	json_object_put(status);
	return respond(connection, MHD_HTTP_OK, text);
}

int http_start(struct http *http, struct status_sources *sources, struct error *err)
{
	if (http->listener < 0)
		return 0;
	http->daemon = MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
					answer, sources, MHD_OPTION_LISTEN_SOCKET, http->listener,
					MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
					MHD_OPTION_CONNECTION_TIMEOUT, PATIENCE_S, MHD_OPTION_END);
	return http->daemon ? 0 : fail(err, "cannot start the HTTP server: %m");
}

void http_stop(struct http *http)
{
	if (http->daemon)
		MHD_stop_daemon(http->daemon);
	else if (http->listener >= 0)
		close(http->listener);
	*http = (struct http){-1};
}
