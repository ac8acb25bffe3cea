#include "agent/agent.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/core/directories.h"
#include "agent/core/log_queue.h"
#include "agent/disk/stack.h"
#include "agent/helper/host.h"
#include "agent/hotplug/hotplug.h"
#include "agent/peers/peers.h"
#include "agent/processes/processes.h"
#include "agent/serve/agent_check.h"
#include "agent/serve/control_address.h"
#include "agent/serve/hook.h"
#include "agent/serve/requests.h"
#include "agent/smart/smart.h"
#include "agent/space/space.h"
#include "agent/stall/stalls.h"
#include "agent/trace/response.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/signals.h"

#define LOADING_TIMEOUT_NS (2 * NS_PER_S)

struct agent {
	const struct agent_settings *settings;

	int signals;
	uid_t starter;
	struct log_inlets log;
	struct helper helper;
	struct directories dirs;
	struct readers readers;
	struct tracer *tracer;
	struct events events;
	struct disk_table table;
	struct hotplug hotplug;

	struct tracing tracing;
	struct response_stage response;
	struct presence presence;
	struct space_stage space;
	struct processes processes;
	struct stalls stalls;
	struct pauses pauses;
	struct slowness slowness;
	struct peers_stage peers;
	struct learner learner;
	struct smart smart;
	struct steer steer;

	struct status_sources sources;
	struct control *control;
	struct http http;
	struct agent_check agent_check;
	struct hook hook;
};

/* All that needs root, and then the end of root. */
static int start_privileged(struct agent *agent, struct account *account, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct rlimit files;

	/* A descriptor for each disk. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	if (log_queue_open(&agent->log, err) < 0 ||
	    helper_start(&agent->helper,
			 (struct helper_settings){settings->ring_bytes,
						  settings->steer.md == STEER_ON,
						  settings->smart_period_ns, agent->log.helper,
						  settings->smart_choice.named,
						  settings->large_ring_bytes, settings->state_dir},
			 err) < 0 ||
	    account_find(account, settings->user, settings->group, settings->state_dir, err) < 0 ||
	    hotplug_choose(&agent->hotplug, settings->devices, settings->excluded, err) < 0 ||
	    directories_open(&agent->dirs, settings->state_dir, settings->run_dir, account, err) <
		    0 ||
	    readers_open(&agent->readers, &agent->helper, agent->dirs.run, account->readers, err) <
		    0 ||
	    http_listen(&agent->http, &settings->listen, err) < 0 ||
	    agent_check_listen(&agent->agent_check, &settings->agent_check, &agent->sources, err) <
		    0)
		return -1;
	/* Or it would keep busy whichever filesystem it was started from. */
	if (chdir("/") < 0)
		return fail(err, "cannot change directory to /: %m");
	agent->signals = signals_open(err);
	if (agent->signals < 0)
		return -1;
	agent->control = control_open(
		agent->dirs.run, account->readers,
		(struct control_service){requests_answer, &agent->sources, CONTROL_LONGEST_REQUEST},
		err);
	if (!agent->control)
		return -1;
	int nice = tracer_raise_priority();
	if (account_become(account, err) == 0)
		agent->tracer = tracer_start(settings->tracer_threads, nice, err);
	return agent->tracer ? log_queue_start(err) : -1;
}

/* In the order of the flow: each stage may use those before it. */
static void create_stages(struct agent *agent)
{
	const struct agent_settings *settings = agent->settings;
	const struct state_dir *state_dir = &agent->dirs.state;
	struct disk_table *table = &agent->table;

	tracing_init(&agent->tracing, table, &agent->helper, agent->tracer, &agent->readers);
	response_init(&agent->response, table, &agent->tracing, &agent->events);
	presence_init(&agent->presence, table, &agent->tracing, &agent->events);
	space_init(&agent->space, table, &agent->tracing, &agent->helper);
	processes_init(&agent->processes, table, &agent->tracing);
	stalls_init(&agent->stalls, table,
		    (struct stall_services){&agent->tracing, &agent->presence, &agent->events,
					    &agent->dirs.stalls},
		    settings->stall_space_bytes, settings->stall_limit_ns);
	slowness_init(&agent->slowness, table, &agent->response, &agent->pauses, state_dir);
	peers_stage_init(&agent->peers, table, &agent->slowness);
	learner_init(&agent->learner, table, &agent->tracing, &agent->slowness, state_dir,
		     &settings->learner);
	smart_init(&agent->smart, table,
		   (struct smart_services){&agent->helper, &agent->events, state_dir,
					   &agent->slowness},
		   settings->smart_period_ns, &settings->risk_models, settings->smart_choice);
	steer_init(&agent->steer,
		   (struct steer_services){table, &agent->slowness, &agent->presence,
					   &agent->helper, &agent->events, state_dir},
		   settings->steer);
}

static int start_threads(struct agent *agent, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct worker *scaled[] = {&agent->slowness.worker,	&agent->learner.worker,
				   &agent->space.worker,	&agent->steer.md.worker,
				   &agent->steer.ceph.worker,	&agent->peers.worker,
				   &agent->stalls.keeper.worker};

	for (size_t i = 0; i < COUNT_OF(scaled); i++) {
		scaled[i]->time_scale = (unsigned)settings->time_scale;
		if (worker_start(scaled[i], err) < 0)
			return -1;
	}
	if (worker_start(&agent->learner.store, err) < 0 ||
	    worker_start(&agent->tracing.auditor, err) < 0 ||
	    worker_start(&agent->response.worker, err) < 0 ||
	    hotplug_start(&agent->hotplug, err) < 0)
		return -1;
	return settings->smart_period_ns ? smart_start(&agent->smart, err) : 0;
}

static int start(struct agent *agent, struct error *err)
{
	const struct agent_settings *settings = agent->settings;
	struct account account;
	struct error note;

	if (start_privileged(agent, &account, err) < 0)
		return -1;
	log_line("version " BLKCAST_VERSION ", running as %s, with %s kernels", account.user,
		 nn_kernels_best()->name);
	if (host_check_processes(&note) < 0)
		log_line("%s", note.text);
	if (stack_check_host_root(&note) < 0)
		log_line("%s", note.text);
	create_stages(agent);
	if ((settings->hook &&
	     hook_start(&agent->hook, settings->hook, settings->hook_time_limit_ns, &agent->events,
			agent->log.hook, err) < 0) ||
	    hotplug_add_disks(&agent->hotplug, &agent->presence, err) < 0 ||
	    start_threads(agent, err) < 0)
		return -1;
	/* So that the first status shows what was stored, unless the state directory has stalled.
	 */
	int64_t deadline_ns = clock_now_ns() + LOADING_TIMEOUT_NS;
	while (disk_table_is_loading(&agent->table) && clock_now_ns() < deadline_ns)
		usleep(1000);
	if (agent_check_start(&agent->agent_check, err) < 0)
		return -1;
	return http_start(&agent->http, &agent->sources, err);
}

static int serve(struct agent *agent, struct error *err)
{
	enum { SIGNALS, HELPER, CONTROL };
	struct pollfd watch[CONTROL + CONTROL_WATCH_COUNT] = {{agent->signals, POLLIN, 0},
							      {agent->helper.socket, POLLIN, 0}};

	for (int64_t tick_ns = 0;;) {
		struct timespec timeout = clock_timespec(tick_ns - clock_now_ns());

		control_prepare(agent->control, watch + CONTROL);
		if (ppoll(watch, COUNT_OF(watch), &timeout, NULL) < 0 && errno != EINTR)
			return fail(err, "poll: %m");
		if (watch[SIGNALS].revents)
			return account_check_stop(agent->signals, agent->starter, err);
		/* With the probes gone every disk would look idle, and so be called fast. */
		if (watch[HELPER].revents)
			return fail(
				err,
				"the privileged helper has died, and the probes with it; start the agent again");
		int64_t now_ns = clock_now_ns();
		control_serve(agent->control, watch + CONTROL, now_ns);
		if (now_ns >= tick_ns) {
			disk_table_tick(&agent->table);
			tick_ns = now_ns + STAGE_TICK_NS / (int64_t)agent->settings->time_scale;
		}
	}
}

/* Each thread gets its chance to finish, whatever became of the one before. */
static bool stop_workers(struct agent *agent)
{
	bool stopped = worker_stop(&agent->steer.md.worker);

	stopped &= worker_stop(&agent->steer.ceph.worker);
	stopped &= worker_stop(&agent->smart.worker);
	stopped &= worker_stop(&agent->hotplug.worker);
	stopped &= worker_stop(&agent->response.worker);
	stalls_finish(&agent->stalls);
	control_close(agent->control);
	stopped &= worker_stop(&agent->hook.worker);
	stopped &= worker_stop(&agent->tracing.auditor);
	/* These wait on disks, so they come after the last events have gone out. */
	stopped &= worker_stop(&agent->stalls.keeper.worker);
	stopped &= worker_stop(&agent->slowness.worker);
	stopped &= worker_stop(&agent->peers.worker);
	stopped &= worker_stop(&agent->learner.worker);
	stopped &= worker_stop(&agent->learner.store);
	stopped &= worker_stop(&agent->smart.store.worker);
	return worker_stop(&agent->space.worker) && stopped;
}

static void stop(struct agent *agent)
{
	http_stop(&agent->http);
	agent_check_stop(&agent->agent_check);
	directories_give_up(&agent->dirs);
	if (!stop_workers(agent)) {
		log_line("a thread is stuck on a disk, so stopping without it");
		log_queue_flush();
		_exit(EXIT_FAILURE);
	}
	hotplug_free(&agent->hotplug);
	stalls_free(&agent->stalls);
	space_free(&agent->space);
	smart_free(&agent->smart);
	steer_free(&agent->steer);
	presence_free(&agent->presence);
	tracer_stop(agent->tracer);
	tracing_free(&agent->tracing);
	readers_close(&agent->readers);
	pauses_free(&agent->pauses);
	events_free(&agent->events);
	helper_stop(&agent->helper);
	directories_close(&agent->dirs);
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
	/* A disk's tables are sized for the worst, and their first byte would take a huge page. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	signals_ignore_hangup();
	agent->settings = settings;
	agent->http.listener = -1;
	agent->sources = (struct status_sources){
		&agent->table,	  &agent->events,   &agent->readers, &agent->stalls.logbook,
		&agent->slowness, &agent->presence, clock_now_ns()};
	agent->events = (struct events)EVENTS_INITIALIZER;
	pauses_init(&agent->pauses, &agent->events);
	disk_table_init(&agent->table);
	agent->signals = -1;
	agent->starter = getuid();
	agent->dirs = DIRECTORIES_CLOSED;
	int result = start(agent, err) < 0 ? -1 : serve(agent, err);
	stop(agent);
	free(agent);
	return result;
}
