#include "agent/serve/control.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/helper/protocol.h"
#include "agent/serve/control_address.h"
#include "base/units.h"

#define MAX_FOLLOWERS (CONTROL_MAX_CLIENTS / 2)

struct client {
	int fd; /* -1 when free */
	int64_t since_ns;
	char *request;
	size_t received;
	bool asked;
	struct control_progress progress;
	char *reply;
	size_t sent;
};

struct control {
	int listener;
	struct control_service service;
	struct client clients[CONTROL_MAX_CLIENTS];
};

static int listen_in(int listener, int run_dir, gid_t readers)
{
	struct sockaddr_un address = control_address(run_dir);

	unlinkat(run_dir, CONTROL_SOCKET, 0);
	mode_t mask = umask(0117);
	int result = bind(listener, (struct sockaddr *)&address, sizeof(address));
	umask(mask);
	if (result < 0 ||
	    fchownat(run_dir, CONTROL_SOCKET, (uid_t)-1, readers, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	return listen(listener, SOMAXCONN);
}

struct control *control_adopt(int listener, struct control_service service, struct error *err)
{
	struct control *control = calloc(1, sizeof(*control));

	if (!control) {
		close(listener);
		(void)fail_no_memory(err);
		return NULL;
	}
	control->listener = listener;
	control->service = service;
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		control->clients[i].fd = -1;
	return control;
}

struct control *control_open(int run_dir, gid_t readers, struct control_service service,
			     struct error *err)
{
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (listener >= 0 && listen_in(listener, run_dir, readers) == 0)
		return control_adopt(listener, service, err);
	error_format(err, "cannot make " CONTROL_SOCKET " in the run directory: %m");
	if (listener >= 0)
		close(listener);
	return NULL;
}

static void drop_client(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->request);
	free(client->reply);
	*client = (struct client){.fd = -1};
}

bool control_has_clients(const struct control *control)
{
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		if (control->clients[i].fd >= 0)
			return true;
	return false;
}

void control_prepare(const struct control *control, struct pollfd watch[CONTROL_WATCH_COUNT])
{
	watch[0] = (struct pollfd){control->listener, POLLIN, 0};
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		watch[1 + i] = (struct pollfd){control->clients[i].fd,
					       control->clients[i].reply ? POLLOUT : POLLIN, 0};
}

/* Returns false if the client has gone, or talks when it should listen. */
static bool receive_request(const struct control *control, struct client *client)
{
	size_t room = control->service.longest_request - client->received;
	char *place = client->request + client->received;

	if (client->asked)
		return false;
	ssize_t got = room ? recv(client->fd, place, room, 0) : 0;
	if (got < 0)
		return errno == EAGAIN;
	if (got == 0) {
		client->asked = control->service.unfinished_ns;
		return client->asked;
	}
	client->received += (size_t)got;
	char *end = memchr(place, '\n', (size_t)got);
	*(end ? end : place + got) = '\0';
	client->asked = end;
	return true;
}

/* Sends all that the socket will take. Returns whether there is, or will be, more. */
static bool send_reply(const struct control *control, struct client *client)
{
	for (;;) {
		if (!client->reply) {
			client->reply = control->service.answer(control->service.context,
								client->request, &client->progress);
			client->progress.calls++;
			client->sent = 0;
		}
		if (!client->reply)
			return client->progress.follow || client->progress.wait;
		const char *rest = client->reply + client->sent;
		ssize_t sent = message_send(client->fd, rest, strlen(rest),
					    client->progress.fd ? *client->progress.fd : -1);
		if (sent < 0)
			return errno == EAGAIN;
		client->progress.fd = NULL;
		client->sent += (size_t)sent;
		if (!rest[sent]) {
			free(client->reply);
			client->reply = NULL;
		}
	}
}

static int64_t rank_to_stay(const struct client *client)
{
	return client->progress.follow ? INT64_MAX : client->since_ns;
}

static bool is_root(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0;
}

/* When all places are taken, the oldest client is dropped. */
static void admit(struct control *control, int64_t now_ns)
{
	struct client *place = &control->clients[0];
	int fd = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;
	char *request = malloc(control->service.longest_request + 1);
	if (!request) {
		close(fd);
		return;
	}
	*request = '\0';
	for (size_t i = 1; i < CONTROL_MAX_CLIENTS; i++)
		if (rank_to_stay(&control->clients[i]) < rank_to_stay(place))
			place = &control->clients[i];
	drop_client(place);
	*place = (struct client){fd, now_ns, request, .progress.from_root = is_root(fd)};
}

void control_serve(struct control *control, const struct pollfd watch[CONTROL_WATCH_COUNT],
		   int64_t now_ns)
{
	int64_t unfinished_ns = control->service.unfinished_ns;
	size_t followers = 0;

	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		struct client *client = &control->clients[i];

		if (client->fd < 0)
			continue;
		bool stays =
			client->reply || !watch[1 + i].revents || receive_request(control, client);
		client->asked |= unfinished_ns && now_ns - client->since_ns >= unfinished_ns;
		stays = stays && (!client->asked || send_reply(control, client));
		if (!stays || (client->progress.follow
				       ? ++followers > MAX_FOLLOWERS
				       : now_ns - client->since_ns > CONTROL_TIMEOUT_S * NS_PER_S))
			drop_client(client);
	}
	if (watch[0].revents)
		admit(control, now_ns);
}

void control_close(struct control *control)
{
	if (!control)
		return;
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		/* The last events are those that close the open ones. */
		if (control->clients[i].progress.follow)
			send_reply(control, &control->clients[i]);
		drop_client(&control->clients[i]);
	}
	close(control->listener);
	free(control);
}
