#include "agent/serve/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/serve/check.h"
#include "agent/serve/exposition.h"
#include "base/log.h"

#define MAX_CONNECTIONS 256U
#define PATIENCE_S 10U

int http_listen(struct http *http, const struct tcp_address *address, struct error *err)
{
	*http = (struct http){-1};
	if (!address->text)
		return 0;
	http->listener = tcp_listen(address);
	if (http->listener >= 0) {
		log_line("metrics are at http://%s/metrics", address->text);
		return 0;
	}
	error_format(err, "cannot serve metrics on %s: %m; give --listen another address, or off",
		     address->text);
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

static enum MHD_Result answer_check(struct status_sources *sources,
				    struct MHD_Connection *connection)
{
	const char *name = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "disk"),
		   *given = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "limit");
	double limit = NAN;

	if (given && !(parse_number(given, &limit) && limit >= 1))
		return respond(connection, MHD_HTTP_BAD_REQUEST,
			       strdup("limit must be a slowness of 1 or more, such as 10\n"));
	struct check check = check_disks(sources, name ? name : "");
	return respond(connection,
		       check.slowness >= limit ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
		       check_line(check));
}

static enum MHD_Result answer(void *sources, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			       strdup("only GET is served\n"));
	if (strcmp(url, "/check") == 0)
		return answer_check(sources, connection);
	if (strcmp(url, "/metrics") != 0)
		return respond(connection, MHD_HTTP_NOT_FOUND,
			       strdup("only /metrics and /check are served\n"));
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
