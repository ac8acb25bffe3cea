#include "agent/agent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/clock.h"
#include "agent/control.h"
#include "agent/folders.h"
#include "agent/signals.h"
#include "agent/status.h"
#include "agent/survey.h"
#include "diag/log.h"

#define TEND_NS (250 * NS_PER_MS)
#define TENDS_A_COLLECTION 4
#define COLLECT_IOS 8192
#define RESUME_PATIENCE_NS (2 * NS_PER_S)

struct agent {
	const struct agent_settings *settings;
	int64_t started_ns;
	int signals;
	struct helper helper;
	struct folders folders;
	struct control *control;
	struct tracer *tracer;
	struct fleet fleet;
	struct survey survey;
	struct learner learner;
	unsigned tends;
	struct io rows[COLLECT_IOS];
};

static char *answer(void *context, const char *request)
{
	struct agent *agent = context;

	if (strcmp(request, "status") != 0)
		return NULL;
	return status_json(&agent->fleet, agent->settings->learner.pinned,
			   clock_now_ns() - agent->started_ns);
}

/* All that needs root, and then the end of root. */
static int start_privileged(struct agent *agent, struct account *account, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct rlimit files;

	/* A descriptor for each disk. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	if (helper_start(&agent->helper, settings->ring_bytes, err) < 0 ||
	    account_find(account, settings->user, settings->group, err) < 0 ||
	    survey_choose(&agent->survey, settings->devices, settings->excluded, err) < 0 ||
	    folders_open(&agent->folders, settings->state_dir, settings->run_dir, account, err) < 0)
		return -1;
	agent->signals = signals_open(err);
	if (agent->signals < 0)
		return -1;
	agent->control = control_open(agent->folders.run, account->readers, answer, agent, err);
	if (!agent->control)
		return -1;
	int nice = tracer_raise_priority();
	if (account_become(account, err) == 0)
		agent->tracer = tracer_start(nice, err);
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
	struct account account;

	if (start_privileged(agent, &account, err) < 0)
		return -1;
	log_line("version " BLKCAST_VERSION ", running as %s, with %s kernels", account.user,
		 nn_kernels_best()->name);
	fleet_init(&agent->fleet, &agent->helper, agent->tracer);
	if (survey_first(&agent->survey, &agent->fleet, err) < 0 ||
	    learner_start(&agent->learner, &agent->fleet, &agent->settings->learner, err) < 0 ||
	    survey_start(&agent->survey, &agent->learner.worker, err) < 0)
		return -1;
	await_resumption(agent);
	return 0;
}

static void tend(struct agent *agent)
{
	bool collecting =
		++agent->tends % TENDS_A_COLLECTION == 0 && !agent->settings->learner.pinned;
	struct fleet_view view;

	fleet_open_view(&agent->fleet, &view);
	for (size_t i = 0; i < view.count; i++) {
		struct watched *watched = view.disks[i];

		monitor_tend(watched->monitor);
		if (collecting)
			history_add(&watched->history, agent->rows,
				    monitor_take_rows(watched->monitor, agent->rows, COLLECT_IOS));
	}
	fleet_close_view(&view);
}

static int serve(struct agent *agent, struct error *err)
{
	enum { SIGNALS, HELPER, CONTROL };
	struct pollfd watch[CONTROL + CONTROL_WATCH_COUNT] = {{agent->signals, POLLIN, 0},
							      {agent->helper.socket, POLLIN, 0}};

	for (int64_t tend_ns = 0;;) {
		struct timespec timeout = clock_timespec(tend_ns - clock_now_ns());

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
		if (now_ns >= tend_ns) {
			tend(agent);
			tend_ns = now_ns + TEND_NS;
		}
	}
}

static void stop(struct agent *agent)
{
	control_close(agent->control);
	if (!worker_stop(&agent->survey.worker) || !worker_stop(&agent->learner.worker)) {
		log_line("a thread is stuck on a disk, so stopping without it");
		_exit(EXIT_FAILURE);
	}
	survey_free(&agent->survey);
	tracer_stop(agent->tracer);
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
	agent->settings = settings;
	agent->started_ns = clock_now_ns();
	agent->signals = -1;
	agent->folders = (struct folders){-1, -1};
	int result = start(agent, err) < 0 ? -1 : serve(agent, err);
	stop(agent);
	free(agent);
	return result;
}
