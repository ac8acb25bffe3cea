/*
 * A replica server that answers "busy" while its disk is slow, and a client that then tries a peer.
 * Only the server needs blkcast. The sockets are Unix ones, to keep it short.
 *
 *	cc busy_replica.c $(pkg-config --cflags --libs blkcast) -o busy_replica
 *	./busy_replica serve a.sock /mnt/a/file /run/blkcast &
 *	./busy_replica serve b.sock /mnt/b/file /run/blkcast &
 *	./busy_replica get 0 a.sock b.sock
 */
#include <blkcast.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct request {
	int64_t offset;
	int64_t insist; /* set once every replica has refused, so that some answer always comes */
};

struct reply {
	int64_t length; /* or one of these: */
#define FAILED (-1)
#define BUSY (-2)
	char data[4096];
};

static int open_socket(const char *path, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	snprintf(address->sun_path, sizeof(address->sun_path), "%s", path);
	return socket(AF_UNIX, SOCK_SEQPACKET, 0);
}

static int serve(const char *socket_path, const char *path, const char *run_dir)
{
	struct sockaddr_un address;
	struct blkcast_disk disk;
	struct blkcast *client;
	int file = open(path, O_RDONLY), listener = open_socket(socket_path, &address);

	if (file < 0 || blkcast_find_fd(file, &disk) < 0)
		err(1, "%s", path);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 64) < 0)
		err(1, "%s", socket_path);
	if (blkcast_open(run_dir, &client) < 0)
		warnx("serving without forecasts");

	for (int peer; (peer = accept(listener, NULL, NULL)) >= 0; close(peer)) {
		struct reply reply = {BUSY, {0}};
		struct request request;

		if (recv(peer, &request, sizeof(request), 0) != sizeof(request))
			continue;
		if (request.insist || blkcast_admit(client, disk))
			reply.length = pread(file, reply.data, sizeof(reply.data), request.offset);
		send(peer, &reply, sizeof(reply), MSG_NOSIGNAL);
	}
	err(1, "accept");
}

static int get(int64_t offset, int count, char **sockets)
{
	for (int try = 0; try < 2 * count; try++) {
		struct request request = {offset, try >= count};
		struct reply reply = {FAILED, {0}};
		struct sockaddr_un address;
		int server = open_socket(sockets[try % count], &address);

		if (connect(server, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		    send(server, &request, sizeof(request), MSG_NOSIGNAL) > 0)
			recv(server, &reply, sizeof(reply), 0);
		close(server);
		fprintf(stderr, "%s: %s\n", address.sun_path,
			reply.length == BUSY ? "busy"
			: reply.length < 0   ? "failed"
					     : "answered");
		if (reply.length >= 0 && reply.length <= (int64_t)sizeof(reply.data))
			return write(STDOUT_FILENO, reply.data, (size_t)reply.length) !=
			       reply.length;
	}
	return 1;
}

int main(int argc, char **argv)
{
	if (argc == 5 && strcmp(argv[1], "serve") == 0)
		return serve(argv[2], argv[3], argv[4]);
	if (argc >= 4 && strcmp(argv[1], "get") == 0)
		return get(strtoll(argv[2], NULL, 10), argc - 3, argv + 3);
	errx(2, "usage: busy_replica serve SOCKET FILE RUN_DIR | get OFFSET SOCKET...");
}
