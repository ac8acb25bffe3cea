#include "agent/agent.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/core/hotplug.h"
#include "agent/serve/hook.h"
#include "agent/serve/requests.h"
#include "agent/trace/tracing.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"

#define RESUME_PATIENCE_NS (2 * NS_PER_S)

struct agent {
	const struct agent_settings *settings;

	int signals;
	struct helper helper;
	struct folders folders;
	struct board_file board;
	struct control *control;
	struct status_sources sources;
	struct http http;
	struct tracer *tracer;
	struct fleet fleet;
	struct survey survey;
	struct learner learner;
	struct collector collector;
	struct events events;
	struct steer steer;
	struct hook hook;
	struct smart smart;
};

/* All that needs root, and then the end of root. */
static int start_privileged(struct agent *agent, struct account *account, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct rlimit files;

	/* A descriptor for each disk. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	if (helper_start(&agent->helper,
			 (struct helper_settings){settings->ring_bytes,
						  settings->steer.mode == STEER_ON,
						  settings->smart_period_ns},
			 err) < 0 ||
	    account_find(account, settings->user, settings->group, err) < 0 ||
	    survey_choose(&agent->survey, settings->devices, settings->excluded, err) < 0 ||
	    folders_open(&agent->folders, settings->state_dir, settings->run_dir, account, err) <
		    0 ||
	    board_file_open(&agent->board, agent->folders.run, account->readers, err) < 0 ||
	    http_listen(&agent->http, &settings->listen, err) < 0)
		return -1;
	agent->signals = signals_open(err);
	if (agent->signals < 0)
		return -1;
	agent->control = control_open(agent->folders.run, account->readers, requests_answer,
				      &agent->sources, err);
	if (!agent->control)
		return -1;
	int nice = tracer_raise_priority();
	if (account_become(account, err) == 0)
		agent->tracer = tracer_start(settings->tracer_threads, nice, err);
	return agent->tracer ? 0 : -1;
}

/* So that the first status shows the stored models, unless the state directory has stalled. */
static void await_resumption(struct agent *agent)
{
	int64_t deadline_ns = clock_now_ns() + RESUME_PATIENCE_NS;
	struct fleet_view view;

	fleet_open_view(&agent->fleet, &view);
	for (size_t i = 0; i < view.count; i++)
		while (!view.disks[i]->resumed && clock_now_ns() < deadline_ns)
			usleep(1000);
	fleet_close_view(&view);
}

static int start(struct agent *agent, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct account account;

	if (start_privileged(agent, &account, err) < 0)
		return -1;
	log_line("version " BLKCAST_VERSION ", running as %s, with %s kernels", account.user,
		 nn_kernels_best()->name);
	fleet_init(&agent->fleet, &agent->helper, agent->tracer, &agent->board, &agent->events);
	if ((settings->hook && hook_start(&agent->hook, settings->hook,
					  settings->hook_time_limit_ns, &agent->events, err) < 0) ||
	    survey_first(&agent->survey, &agent->fleet, err) < 0 ||
	    learner_start(&agent->learner, &agent->fleet, &settings->learner, err) < 0 ||
	    survey_start(&agent->survey, &agent->learner.worker, err) < 0 ||
	    steer_start(&agent->steer, &agent->fleet, settings->steer, err) < 0 ||
	    (settings->smart_period_ns &&
	     smart_start(&agent->smart, &agent->fleet, settings->smart_period_ns,
			 &settings->risk_models, err) < 0))
		return -1;
	await_resumption(agent);
	return http_start(&agent->http, &agent->sources, err);
}

static int serve(struct agent *agent, struct error *err)
{
	enum { SIGNALS, HELPER, CONTROL };
	struct pollfd watch[CONTROL + CONTROL_WATCH_COUNT] = {{agent->signals, POLLIN, 0},
							      {agent->helper.socket, POLLIN, 0}};

	for (int64_t collect_ns = 0;;) {
		struct timespec timeout = clock_timespec(collect_ns - clock_now_ns());

		control_prepare(agent->control, watch + CONTROL);
		if (ppoll(watch, COUNT_OF(watch), &timeout, NULL) < 0 && errno != EINTR)
			return fail(err, "poll: %m");
		if (watch[SIGNALS].revents)
			return 0;
		/* With the probes gone every disk would look idle, and so be called fast. */
		if (watch[HELPER].revents)
			return fail(
				err,
				"the privileged helper has died, and the probes with it; start the agent again");
		int64_t now_ns = clock_now_ns();
		control_serve(agent->control, watch + CONTROL, now_ns);
		if (now_ns >= collect_ns) {
			collect(&agent->collector, &agent->fleet, !agent->settings->learner.pinned);
			collect_ns = now_ns + COLLECT_PERIOD_NS;
		}
	}
}

/* Each thread gets its chance to finish, whatever became of the one before. */
static bool stop_workers(struct agent *agent)
{
	bool stopped = worker_stop(&agent->steer.worker);

	stopped &= worker_stop(&agent->smart.worker);
	stopped &= worker_stop(&agent->survey.worker);
	struct fleet_view view = {.count = 0};
	if (agent->fleet.tracer)
		fleet_open_view(&agent->fleet, &view);
	for (size_t i = 0; i < view.count; i++)
		slowness_end(&view.disks[i]->slowness, "the agent is stopping");
	fleet_close_view(&view);
	control_close(agent->control);
	stopped &= worker_stop(&agent->hook.worker);
	return worker_stop(&agent->learner.worker) && stopped;
}

static void stop(struct agent *agent)
{
	http_stop(&agent->http);
	if (!stop_workers(agent)) {
		log_line("a thread is stuck on a disk, so stopping without it");
		_exit(EXIT_FAILURE);
	}
	survey_free(&agent->survey);
	tracer_stop(agent->tracer);
	board_file_close(&agent->board);
	events_free(&agent->events);
	helper_stop(&agent->helper);
	folders_close(&agent->folders);
	if (agent->signals >= 0)
		close(agent->signals);
}

int agent_run(const struct agent_settings *settings, struct error *err)
{
	struct agent *agent = calloc(1, sizeof(*agent));

	if (!agent)
		return fail_no_memory(err);
	/* Or glibc raises this after the first round of learning, and keeps its buffers for good.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	agent->settings = settings;
	agent->http.listener = -1;
	agent->sources = (struct status_sources){&agent->fleet, &agent->smart,
						 settings->learner.pinned, clock_now_ns()};
	agent->events = (struct events)EVENTS_INITIALIZER;
	pthread_mutex_init(&agent->smart.lock, NULL);
	agent->signals = -1;
	agent->folders = (struct folders){-1, -1};
	int result = start(agent, err) < 0 ? -1 : serve(agent, err);
	stop(agent);
	free(agent);
	return result;
}
