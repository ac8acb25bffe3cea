/*
 * The learner thread, at the lowest priority. For each disk it resumes a stored forecaster or
 * calibrates the rule, then holds contests as the schedule asks, and stores each result.
 */
#ifndef AGENT_LEARN_LEARNER_H
#define AGENT_LEARN_LEARNER_H

#include "agent/core/disk_table.h"
#include "agent/core/worker.h"

struct learner_settings {
	struct latency_task task;
	struct threshold_method method;
	int64_t retrain_ns;
	bool rule_only;			    /* train no net, and leave any stored one alone */
	const struct latency_model *pinned; /* if set, every disk uses it and nothing is learned */
};

struct learner {
	struct worker worker;
	struct fleet *fleet;
	struct learner_settings settings;
	int64_t credit_ns, credited_at_ns; /* CPU time that training may use */
	int64_t observed_at_ns;
};

/* Stop it, or tell it of a new disk, through its worker. */
int learner_start(struct learner *learner, struct fleet *fleet,
		  const struct learner_settings *settings, struct error *err);

#endif
