/* Runs the `ceph` program as client.blkcast, and never waits long for it. */
#ifndef AGENT_STEER_CEPH_CLIENT_H
#define AGENT_STEER_CEPH_CLIENT_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"

#define CEPH_MAX_WORDS 4

/* Set the first two, and zero the rest. */
struct ceph_client {
	int64_t time_limit_ns;
	const atomic_bool *stopping; /* ends a command at once */
	pid_t unreaped;
};

/*
 * `words` ends in NULL. If `answer` is not NULL it gets the output, to be released with
 * json_object_put. A command that failed may still have taken effect, or may do so later.
 */
int ceph_run(struct ceph_client *client, const char *const *words, json_object **answer,
	     struct error *err);

#define CEPH_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
