#include "agent/serve/agent_check.h"

#include "agent/serve/check.h"
#include "agent/serve/naming.h"
#include "base/clock.h"
#include "base/log.h"

/* HAProxy sends nothing without `agent-send`, and by default waits 2 s for the answer. */
#define UNFINISHED_NS (500 * NS_PER_MS)
#define LOOK_MS 100

static char *answer(void *sources, const char *request, struct control_progress *progress)
{
	return progress->calls ? NULL : check_line(check_disks(sources, request));
}

static int64_t serve(void *context)
{
	struct agent_check *server = context;
	struct pollfd watch[1 + CONTROL_WATCH_COUNT] = {{server->worker.wake_fd, POLLIN, 0}};

	control_prepare(server->control, watch + 1);
	if (poll(watch, COUNT_OF(watch), control_has_clients(server->control) ? LOOK_MS : -1) >= 0)
		control_serve(server->control, watch + 1, clock_now_ns());
	return 0;
}

int agent_check_listen(struct agent_check *server, const struct tcp_address *address,
		       struct status_sources *sources, struct error *err)
{
	if (!address->text)
		return 0;
	int listener = tcp_listen(address);
	if (listener < 0)
		return fail(
			err,
			"cannot answer agent checks on %s: %m; give --agent-check another address",
			address->text);
	log_line("answering agent checks on %s", address->text);
	server->worker = (struct worker){"blkcast-check", 0, -1, serve, server};
	server->control = control_adopt(
		listener, (struct control_service){answer, sources, NAME_TEXT_BYTES, UNFINISHED_NS},
		err);
	return server->control ? 0 : -1;
}

int agent_check_start(struct agent_check *server, struct error *err)
{
	return server->control ? worker_start(&server->worker, err) : 0;
}

void agent_check_stop(struct agent_check *server)
{
	if (worker_stop(&server->worker))
		control_close(server->control);
}
