/* The signals that ask a program to stop, as a descriptor to poll. */
#ifndef BASE_SIGNALS_H
#define BASE_SIGNALS_H

#include <signal.h>
#include <sys/signalfd.h>

#include "base/error.h"

/* For a daemon, which a closed terminal or a request to reload must not end. */
static inline void signals_ignore_hangup(void)
{
	signal(SIGHUP, SIG_IGN);
}

/* Call it before starting any thread. After that call, or under nohup, SIGHUP stays ignored. */
static inline int signals_open(struct error *err)
{
	struct sigaction hangup;
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&stop, SIGHUP);
	signal(SIGPIPE, SIG_IGN);
	int fd = sigprocmask(SIG_BLOCK, &stop, NULL) < 0
			 ? -1
			 : signalfd(-1, &stop, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? fail(err, "cannot watch for signals: %m") : fd;
}

#endif
