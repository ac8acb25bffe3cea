#include "agent/hotplug/host_changes.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/disk/stack.h"
#include "base/units.h"

#define KERNEL_UEVENTS 1

static int watch(int any, int fd, uint32_t events)
{
	return epoll_ctl(any, EPOLL_CTL_ADD, fd, &(struct epoll_event){events});
}

int host_changes_open(struct host_changes *changes, struct error *err)
{
	struct sockaddr_nl kernel = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
	int result = 0;

	changes->any = epoll_create1(EPOLL_CLOEXEC);
	changes->mounts = open(STACK_MOUNTINFO, O_RDONLY | O_CLOEXEC);
	changes->mounts_wake = open(STACK_MOUNTINFO, O_RDONLY | O_CLOEXEC);
	if (watch(changes->any, changes->mounts_wake, EPOLLPRI) < 0)
		result = fail(err, "cannot hear of new mounts (%m)");
	changes->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);
	if (changes->uevents < 0 ||
	    bind(changes->uevents, (struct sockaddr *)&kernel, sizeof(kernel)) < 0 ||
	    watch(changes->any, changes->uevents, EPOLLIN) < 0)
		result = fail(err, "cannot hear of new disks (%m)");
	return result;
}

void host_changes_close(struct host_changes *changes)
{
	const int fds[] = {changes->any, changes->uevents, changes->mounts_wake, changes->mounts};

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

struct host_news host_changes_read(const struct host_changes *changes)
{
	static const char block[] = "SUBSYSTEM=block", removal[] = "ACTION=remove";
	struct host_news news = {
		.mounts = poll(&(struct pollfd){changes->mounts, POLLPRI, 0}, 1, 0) > 0};
	char message[4096];

	for (ssize_t size;
	     (size = recv(changes->uevents, message, sizeof(message), MSG_DONTWAIT)) > 0;) {
		if (!memmem(message, (size_t)size, block, sizeof(block)))
			continue;
		news.devices = true;
		news.removal |= memmem(message, (size_t)size, removal, sizeof(removal)) != NULL;
	}
	return news;
}
