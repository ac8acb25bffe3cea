#include "agent/helper/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union one_descriptor {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

ssize_t message_send(int socket, const void *message, size_t size, int fd)
{
	union one_descriptor control = {{0}};
	struct iovec data = {(void *)message, size};
	struct msghdr envelope = {.msg_iov = &data, .msg_iovlen = 1};

	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
		envelope.msg_control = &control;
		envelope.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &envelope, MSG_NOSIGNAL | MSG_DONTWAIT);
}

ssize_t message_receive(int socket, void *message, size_t size, int *fd)
{
	union one_descriptor control = {{0}};
	struct iovec data = {message, size};
	/* Without the padding, where a second descriptor would fit and be leaked. */
	struct msghdr envelope = {.msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd))};
	ssize_t got;

	do
		got = recvmsg(socket, &envelope, MSG_CMSG_CLOEXEC | MSG_TRUNC);
	while (got < 0 && errno == EINTR);
	*fd = -1;
	if (got >= 0 && control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, control.bytes + CMSG_LEN(0), sizeof(*fd));
	return got;
}
