#include "agent/trace/assessment.h"

#include "model/latency/snapshot.h"

#define BEHIND_NS (10 * NS_PER_MS) /* a verdict on events older than this is not news */
#define IDLE_NS (50 * NS_PER_MS)
#define GAP_SPAN 64
#define SUSPICIOUS_RATIO 0.8F /* of the threshold: an I/O this old may start something */

struct forecasts {
	struct forecast published, rule;
};

static struct forecasts ask(struct board_report *report, struct forecaster *forecaster,
			    const struct stream *stream, struct assess_context now)
{
	static const struct forecasts unknown = {.published.verdict = VERDICT_UNKNOWN};
	static const struct forecasts idle = {.published.verdict = VERDICT_FAST};
	const struct stream_counts *counts = stream_counts(stream);
	const struct window *window = stream_window(stream);
	const struct window_completed *last = window_completed(window, 0);
	int64_t quiet_ns = now.now_ns - counts->last_event_ns;
	/* With events still unread, the window is true only of the last one's time. */
	int64_t at_ns = now.caught_up && quiet_ns > 0 ? now.now_ns : counts->last_event_ns + 1;
	struct forecasts forecasts = unknown;

	if (forecaster)
		forecasts = (struct forecasts){
			forecaster_look(forecaster, window, at_ns, &report->snapshot),
			forecaster_ask_rule(forecaster, window, at_ns)};
	else
		snapshot_take(&report->snapshot, window, at_ns);
	bool behind = !now.caught_up && quiet_ns > BEHIND_NS;
	bool silent = window->pending == 0 && quiet_ns > IDLE_NS + (last ? last->latency_ns : 0);
	bool blind = silent && now.silence.in_doubt;
	report->has_snapshot = !behind && !blind && !counts->doubtful;
	if (behind)
		return unknown;
	if (silent)
		return blind ? unknown : idle;
	return counts->doubtful || counts->unreported ? unknown : forecasts;
}

/* The usual latency follows a disk that stays slow, and its threshold does not. */
static float slow_read_ns(const struct board_report *report, const struct latency_model *model)
{
	float limit_ns = estimate_limit_ns(report->snapshot.usual_ns[report->read_class]);
	float threshold_ns = model ? (float)model->threshold.by_class_ns[report->read_class] : 0;

	return model && (report->lasting || threshold_ns > limit_ns) ? threshold_ns : limit_ns;
}

static int64_t recent_gap_ns(const struct window *window, int64_t now_ns)
{
	const struct window_issued *then = window_issued(window, GAP_SPAN);

	return then ? (now_ns - then->issue_ns) / GAP_SPAN : 0;
}

static int64_t age_of(const struct window_pending *pending, int64_t now_ns)
{
	return pending && pending->issue_ns < now_ns ? now_ns - pending->issue_ns : 0;
}

static const struct window_pending *oldest_flush(const struct window *window)
{
	const struct window_pending *pending = TAILQ_FIRST(&window->others);

	while (pending && pending->op != IO_FLUSH)
		pending = TAILQ_NEXT(pending, link);
	return pending;
}

struct assessment assess_disk(struct board_report *report, struct forecaster *forecaster,
			      const struct stream *stream, struct assess_context now)
{
	const struct latency_model *model = forecaster ? forecaster_model(forecaster) : NULL;
	const struct stream_counts *counts = stream_counts(stream);
	const struct window *window = stream_window(stream);
	struct forecasts forecasts = ask(report, forecaster, stream, now);
	int64_t oldest_ns =
		counts->doubtful ? 0 : age_of(TAILQ_FIRST(&window->transfers), now.now_ns);
	bool slow = forecasts.published.verdict == VERDICT_SLOW;

	report->time_ns = now.now_ns;
	report->threshold_ns = model ? model->threshold.typical_ns : 0;
	/* What is known against a disk holds whatever its last few I/Os were like. */
	report->state = (uint8_t)(now.lasting || now.silence.unresponsive ||
						  counts->last_failure_ns > counts->last_success_ns
					  ? VERDICT_SLOW
					  : forecasts.published.verdict);
	report->unresponsive = now.silence.unresponsive != NULL;
	report->lasting = now.lasting;
	report->read_class = (uint8_t)window->profile.of[IO_READ].commonest;
	report->slow_ns = slow_read_ns(report, model);
	report->reads_seen = profile_reads_seen(&window->profile);
	return (struct assessment){
		.said = (slow ? SAID_SLOW : 0) |
			(forecasts.rule.verdict == VERDICT_SLOW ? RULE_SAID_SLOW : 0),
		.oldest_pending_ns =
			oldest_ns > now.silence.hung_ns ? oldest_ns : now.silence.hung_ns,
		.oldest_flush_ns = counts->doubtful ? 0 : age_of(oldest_flush(window), now.now_ns),
		.poll_interval = poll_interval_for(
			(struct poll_activity){now.now_ns - counts->last_event_ns,
					       slow || forecasts.rule.score > SUSPICIOUS_RATIO,
					       recent_gap_ns(window, now.now_ns)}),
	};
}
