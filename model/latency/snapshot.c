#include "model/latency/snapshot.h"

void snapshot_take(struct snapshot *snapshot, const struct window *window, int64_t now_ns)
{
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);
	const struct profile *profile = &window->profile;

	*snapshot = (struct snapshot){
		.time_ns = now_ns,
		.totals = counters_totals(&window->counters),
		.oldest_issue_ns = oldest ? oldest->issue_ns : 0,
		.last_issue_ns = window->last_issue_ns,
		.last_completion_ns = window->last_completion_ns,
		.last_event_ns = {window->last_event_ns[IO_READ], window->last_event_ns[IO_WRITE]},
		.pending = {(float)(window->pending - window->pending_others -
				    window->pending_writes),
			    (float)window->pending_writes},
		.pending_bytes = {(float)(window->pending_bytes - window->pending_write_bytes),
				  (float)window->pending_write_bytes},
		.queue_ns = profile->queue_ns,
		.over_usual_ns = profile->of[IO_READ].over_usual_ns,
		.outlook = cycles_outlook(&window->cycles, now_ns),
	};
	for (size_t op = 0; op < 2; op++) {
		snapshot->usual_work[op] = profile->of[op].usual_work;
		snapshot->excess_ns[op] = profile->of[op].excess_ns;
		snapshot->excess_holds_ns[op] = profile_hold_ns(
			profile->of[op].excess_ns, (float)cycles_stalled_ns(&window->cycles));
	}
	for (size_t size = 0; size < SIZE_CLASSES; size++)
		snapshot->usual_ns[size] = profile_usual_ns(profile, IO_READ, 4096U << size);
}
