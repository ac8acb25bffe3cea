#include "agent/smart/poller.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/helper/smartctl.h"
#include "base/clock.h"

#define STEP_MS 100
#define CHUNK_BYTES 16384

struct output_so_far {
	char *text;
	size_t length;
};

typedef void finished_fn(void *context, size_t index, const char *text, const char *problem);

/* Returns NULL while there is more to come, "" at the end, or else what went wrong. */
static const char *read_more(int fd, struct output_so_far *output)
{
	char *text = realloc(output->text, output->length + CHUNK_BYTES + 1);

	if (!text)
		return "out of memory";
	output->text = text;
	ssize_t got = read(fd, text + output->length, CHUNK_BYTES);
	output->length += got > 0 ? (size_t)got : 0;
	text[output->length] = '\0';
	if (got > 0)
		return output->length > SMARTCTL_MAX_BYTES ? "smartctl printed far too much" : NULL;
	return output->length ? "" : "smartctl printed nothing";
}

/* Runs smartctl once for each device. One with no name is the scan. */
static void run_all(const struct poller *poller, const struct smart_device *devices, size_t count,
		    finished_fn *finished, void *context)
{
	struct output_so_far outputs[POLLER_MAX_DRIVES] = {{0}};
	struct pollfd pipes[POLLER_MAX_DRIVES];
	/* A little before the helper's own limit, so that a kill is not taken for the end. */
	int64_t deadline_ns = clock_now_ns() + (SMARTCTL_SECONDS - 1) * NS_PER_S;
	size_t running = 0;
	struct error err;

	for (size_t i = 0; i < count; i++) {
		pipes[i] = (struct pollfd){
			helper_smartctl(poller->helper, devices[i].name, devices[i].type, &err),
			POLLIN, 0};
		running += pipes[i].fd >= 0;
		if (pipes[i].fd < 0)
			finished(context, i, NULL, err.text);
	}
	while (running) {
		bool overdue = clock_now_ns() > deadline_ns;

		poll(pipes, count, STEP_MS);
		for (size_t i = 0; i < count; i++) {
			/* What is waiting in the pipe is not late, however long we took to look. */
			bool late = overdue && !pipes[i].revents;
			const char *end =
				pipes[i].revents ? read_more(pipes[i].fd, &outputs[i]) : NULL;

			if (pipes[i].fd < 0 || (!end && !late && !*poller->stopping))
				continue;
			if (end || late)
				finished(
					context, i, end && !*end ? outputs[i].text : NULL,
					end ? end
					    : "smartctl did not answer in time; the drive may be hung");
			close(pipes[i].fd);
			pipes[i].fd = -1;
			running--;
		}
	}
	for (size_t i = 0; i < count; i++)
		free(outputs[i].text);
}

struct scan {
	smart_device_fn *visit;
	void *context;
	int result;
	struct error *err;
};

static void take_scan(void *context, size_t index, const char *text, const char *problem)
{
	struct scan *scan = context;

	if (text && smart_device_each_scanned(text, scan->visit, scan->context))
		scan->result = 0;
	else
		error_format(scan->err, "%s",
			     text ? "smartctl --scan printed no JSON; version 7 or later is needed"
				  : problem);
}

int poller_scan(const struct poller *poller, smart_device_fn *visit, void *context,
		struct error *err)
{
	struct scan scan = {visit, context, -1, err};

	error_format(err, "the agent is stopping");
	run_all(poller, &(struct smart_device){"", ""}, 1, take_scan, &scan);
	return scan.result;
}

struct listener {
	poller_report_fn *on_report;
	void *context;
	struct smartctl_report report;
};

static void take_report(void *context, size_t index, const char *text, const char *problem)
{
	struct listener *listener = context;
	struct error err;

	if (text && smartctl_parse(text, &listener->report, &err) == 0)
		listener->on_report(listener->context, index, &listener->report, NULL);
	else
		listener->on_report(listener->context, index, NULL, text ? err.text : problem);
}

void poller_poll(const struct poller *poller, const struct smart_device *devices, size_t count,
		 poller_report_fn *on_report, void *context)
{
	struct listener listener = {on_report, context};

	run_all(poller, devices, count, take_report, &listener);
}
