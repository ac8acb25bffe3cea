/* The agent: starts the helper and the threads, and serves the socket until told to stop. */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include "agent/learn/learner.h"
#include "agent/serve/http.h"
#include "agent/smart/device_list.h"
#include "agent/steer/steer.h"
#include "model/failure/health/risk.h"

struct agent_settings {
	char *const *devices, *const *excluded; /* each ends in NULL */
	const char *state_dir, *run_dir;
	const char *user, *group;	       /* see account_find */
	uint32_t ring_bytes, large_ring_bytes; /* as in struct helper_settings */
	struct tcp_address listen, agent_check;
	uint64_t stall_space_bytes;
	int64_t stall_limit_ns;
	uint64_t tracer_threads;
	struct learner_settings learner;
	struct steer_settings steer;
	int64_t smart_period_ns; /* 0 for no SMART thread */
	struct device_choice smart_choice;
	struct risk_models risk_models;
	const char *hook; /* an absolute path, or NULL */
	int64_t hook_time_limit_ns;
	uint64_t time_scale; /* how many times as fast the stages keep time; 1 but in tests */
};

/* Returns 0 after SIGINT or SIGTERM. */
int agent_run(const struct agent_settings *settings, struct error *err);

#endif
