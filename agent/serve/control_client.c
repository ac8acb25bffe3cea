#include "agent/serve/control_client.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/serve/control_address.h"

static int connect_to(const char *run_dir, struct error *err)
{
	struct timeval timeout = {.tv_sec = CONTROL_TIMEOUT_S};
	int folder = open(run_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = control_address(folder);
	bool connected = fd >= 0 &&
			 setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
			 connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0;

	if (!connected && (errno == ENOENT || errno == ECONNREFUSED))
		error_format(
			err,
			"no agent is running in %s; start one with `sudo blkcast run`, or give its --run-dir",
			run_dir);
	else if (!connected)
		error_format(err, "%s: %m%s", run_dir,
			     errno == EACCES ? "; use sudo, or join the agent's group" : "");
	if (folder >= 0)
		close(folder);
	if (!connected && fd >= 0)
		close(fd);
	return connected ? fd : -1;
}

FILE *control_request(const char *run_dir, const char *request, bool time_limit, struct error *err)
{
	struct timeval timeout = {.tv_sec = time_limit ? CONTROL_TIMEOUT_S : 0};
	size_t length = strlen(request);

	if (length >= CONTROL_LONGEST_REQUEST) {
		error_format(err, "the request is over the limit of %d bytes",
			     CONTROL_LONGEST_REQUEST);
		return NULL;
	}
	int fd = connect_to(run_dir, err);
	if (fd < 0)
		return NULL;
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	bool sent = send(fd, request, length, MSG_NOSIGNAL) == (ssize_t)length &&
		    send(fd, "\n", 1, MSG_NOSIGNAL) == 1;
	FILE *stream = sent ? fdopen(fd, "r") : NULL;
	if (!stream) {
		error_format(err, "cannot ask the agent in %s: %m", run_dir);
		close(fd);
	}
	return stream;
}
