#include "bench/stalls/play.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "bench/stalls/actor.h"

/* The start of an actor, or else of an incident. */
struct cue {
	int64_t at_ns;
	size_t actor;
	const struct incident *incident;
};

static int by_time(const void *a, const void *b)
{
	const struct cue *first = a, *second = b;

	return (first->at_ns > second->at_ns) - (first->at_ns < second->at_ns);
}

static int start_actor(struct record *record, size_t number, char *const *devices,
		       struct error *err)
{
	struct actor *actor = &record->plan.actors[number];
	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (actor_play(record, number, devices[actor->disk], err) == 0)
			_exit(EXIT_SUCCESS);
		log_line("%s", err->text);
		_exit(EXIT_FAILURE);
	}
	actor->pid = child;
	return child < 0 ? fail(err, "fork: %m") : 0;
}

static int command_disk(const struct incident *incident, const char *folder, struct error *err)
{
	char path[PATH_MAX];
	int result = 0;

	snprintf(path, sizeof(path), "%s/control-%zu", folder, incident->disk);
	int fifo = open(path, O_WRONLY | O_NONBLOCK);
	if (fifo < 0 || write(fifo, incident->command, strlen(incident->command)) < 0)
		result = fail(err, "%s: %m", path);
	if (fifo >= 0)
		close(fifo);
	return result;
}

static int reap(int options, struct error *err)
{
	int status;

	while (waitpid(-1, &status, options) > 0)
		if (status != 0)
			return fail(err, "a process of the load has failed");
	return 0;
}

int play_plan(struct record *record, char *const *devices, const char *folder, struct error *err)
{
	const struct plan *plan = &record->plan;
	struct cue cues[PLAN_MAX_ACTORS + PLAN_MAX_INCIDENTS];
	size_t count = 0;

	for (size_t i = 0; i < plan->disk_count; i++)
		snprintf(record->disk_names[i], sizeof(record->disk_names[i]), "%s",
			 basename(devices[i]));
	for (size_t i = 0; i < plan->actor_count; i++)
		cues[count++] = (struct cue){plan->actors[i].life.start_ns, i};
	for (size_t i = 0; i < plan->incident_count; i++)
		if (*plan->incidents[i].command)
			cues[count++] = (struct cue){plan->incidents[i].span.start_ns, NO_ACTOR,
						     &plan->incidents[i]};
	qsort(cues, count, sizeof(*cues), by_time);
	record->began_ns = clock_now_ns();
	record->began_wall_ns = clock_ns(CLOCK_REALTIME);
	for (const struct cue *cue = cues; cue < cues + count; cue++) {
		struct timespec at = clock_timespec(record->began_ns + cue->at_ns);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
		if ((cue->incident ? command_disk(cue->incident, folder, err)
				   : start_actor(record, cue->actor, devices, err)) < 0 ||
		    reap(WNOHANG, err) < 0)
			return -1;
	}
	return reap(0, err);
}
