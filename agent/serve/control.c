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
	char request[64];
	size_t received;
	bool asked;
	struct control_progress progress;
	char *reply;
	size_t sent;
};

struct control {
	int listener;
	control_answer_fn *answer;
	void *context;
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

struct control *control_open(int run_dir, gid_t readers, control_answer_fn *answer, void *context,
			     struct error *err)
{
	struct control *control = calloc(1, sizeof(*control));

	if (!control) {
		(void)fail_no_memory(err);
		return NULL;
	}
	control->answer = answer;
	control->context = context;
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		control->clients[i].fd = -1;
	control->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (control->listener < 0 || listen_in(control->listener, run_dir, readers) < 0) {
		error_format(err, "cannot make " CONTROL_SOCKET " in the run directory: %m");
		control_close(control);
		return NULL;
	}
	return control;
}

static void drop_client(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->reply);
	*client = (struct client){.fd = -1};
}

void control_prepare(const struct control *control, struct pollfd watch[CONTROL_WATCH_COUNT])
{
	watch[0] = (struct pollfd){control->listener, POLLIN, 0};
	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++)
		watch[1 + i] = (struct pollfd){control->clients[i].fd,
					       control->clients[i].reply ? POLLOUT : POLLIN, 0};
}

/* Returns false if the client has gone, or talks when it should listen. */
static bool receive_request(struct client *client)
{
	size_t room = sizeof(client->request) - 1 - client->received;
	ssize_t got =
		client->asked ? 0 : recv(client->fd, client->request + client->received, room, 0);

	if (got <= 0)
		return got < 0 && errno == EAGAIN;
	client->received += (size_t)got;
	char *end = strchr(client->request, '\n');
	if (end)
		*end = '\0';
	client->asked = end;
	return true;
}

/* Sends all that the socket will take. Returns whether there is, or will be, more. */
static bool send_reply(const struct control *control, struct client *client)
{
	for (;;) {
		if (!client->reply) {
			client->reply = control->answer(control->context, client->request,
							&client->progress);
			client->progress.calls++;
			client->sent = 0;
		}
		if (!client->reply)
			return client->progress.follow;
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

/* When all places are taken, the oldest client is dropped. */
static void admit(struct control *control, int64_t now_ns)
{
	struct client *place = &control->clients[0];
	int fd = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;
	for (size_t i = 1; i < CONTROL_MAX_CLIENTS; i++)
		if (rank_to_stay(&control->clients[i]) < rank_to_stay(place))
			place = &control->clients[i];
	drop_client(place);
	*place = (struct client){.fd = fd, .since_ns = now_ns};
}

void control_serve(struct control *control, const struct pollfd watch[CONTROL_WATCH_COUNT],
		   int64_t now_ns)
{
	size_t followers = 0;

	for (size_t i = 0; i < CONTROL_MAX_CLIENTS; i++) {
		struct client *client = &control->clients[i];

		if (client->fd < 0)
			continue;
		bool stays = client->reply || !watch[1 + i].revents || receive_request(client);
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
	if (control->listener >= 0)
		close(control->listener);
	free(control);
}
