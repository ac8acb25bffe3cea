/*
 * The stage that learns each disk, on a thread of the lowest priority. It keeps the disks'
 * histories, and shares a fixed budget of CPU time among their rounds of learning.
 */
#ifndef AGENT_LEARN_LEARNER_H
#define AGENT_LEARN_LEARNER_H

#include "agent/learn/learning.h"
#include "agent/slowness/slowness.h"

/* Start and stop it through its workers. Stop `store` last, and it stores what is waiting. */
struct learner {
	struct stage stage;
	struct worker worker, store;
	struct learning_context context;
	const struct tracing *tracing;
	const struct slowness *slowness;
	int64_t credit_ns, credited_at_ns; /* CPU time that training may use */
	int64_t observed_at_ns;
};

void learner_init(struct learner *learner, struct disk_table *table, const struct tracing *tracing,
		  const struct slowness *slowness, const struct state_dir *state_dir,
		  const struct learner_settings *settings);

#endif
