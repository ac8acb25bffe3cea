#include "agent/trace/assessment.h"

#define BEHIND_NS (10 * NS_PER_MS) /* a verdict on events older than this is not news */
#define IDLE_NS (50 * NS_PER_MS)
#define GAP_SPAN 64
#define SUSPICIOUS_RATIO 0.8F /* of the threshold: an I/O this old may start something */

struct forecasts {
	struct forecast published, rule;
};

static struct forecasts ask(struct forecaster *forecaster, const struct stream *stream,
			    struct assess_context now)
{
	static const struct forecasts unknown = {.published.verdict = VERDICT_UNKNOWN};
	static const struct forecasts idle = {.published.verdict = VERDICT_FAST};
	const struct stream_counts *counts = stream_counts(stream);
	const struct window *window = stream_window(stream);
	const struct window_completed *last = window_completed(window, 0);
	int64_t quiet_ns = now.now_ns - counts->last_event_ns;

	if (!now.caught_up && quiet_ns > BEHIND_NS)
		return unknown;
	if (window->pending == 0 && quiet_ns > IDLE_NS + (last ? last->latency_ns : 0))
		return counts->completed == 0 && now.busy_before ? unknown : idle;
	if (!forecaster || counts->doubtful || counts->unreported)
		return unknown;
	/* With events still unread, the window is true only of the last one's time. */
	int64_t at_ns = now.caught_up && quiet_ns > 0 ? now.now_ns : counts->last_event_ns + 1;
	return (struct forecasts){forecaster_ask(forecaster, window, at_ns),
				  forecaster_ask_rule(forecaster, window, at_ns)};
}

static int64_t recent_gap_ns(const struct window *window, int64_t now_ns)
{
	const struct window_issued *then = window_issued(window, GAP_SPAN);

	return then ? (now_ns - then->issue_ns) / GAP_SPAN : 0;
}

struct assessment assess_disk(struct assessor *assessor, const struct stream *stream,
			      struct assess_context now)
{
	const struct stream_counts *counts = stream_counts(stream);
	const struct window *window = stream_window(stream);
	const struct window_pending *oldest = TAILQ_FIRST(&window->transfers);
	const struct window_completed *last = window_completed(window, 0);
	struct forecasts forecasts = ask(assessor->forecaster, stream, now);
	bool slow = forecasts.published.verdict == VERDICT_SLOW;
	int64_t age_ns =
		oldest && oldest->issue_ns < now.now_ns ? now.now_ns - oldest->issue_ns : 0;

	struct admission_evidence evidence = {
		.forecast_slow = slow || forecasts.published.next_slow,
		.overdue = forecasts.rule.score,
		.lasting = now.lasting,
		.wait_ns = last && last->latency_ns > age_ns ? last->latency_ns : age_ns,
		.unread_ns = now.now_ns - counts->last_read_ns,
	};
	if (assessor->forecaster)
		evidence.fast_streak =
			admission_fast_streak(&assessor->admission, window,
					      &forecaster_model(assessor->forecaster)->threshold);
	double share = admission_share(&assessor->admission, evidence, now.now_ns);

	struct poll_activity activity = {
		.quiet_ns = now.now_ns - counts->last_event_ns,
		.has_readers = now.has_readers,
		.slow = slow || forecasts.rule.score > SUSPICIOUS_RATIO,
		.changing =
			window->pending || admission_is_easing(&assessor->admission, now.now_ns),
		.gap_ns = recent_gap_ns(window, now.now_ns),
	};
	return (struct assessment){
		.verdict = forecasts.published.verdict,
		.said = (slow ? SAID_SLOW : 0) |
			(forecasts.rule.verdict == VERDICT_SLOW ? RULE_SAID_SLOW : 0),
		.share = share,
		.wait_ns = evidence.wait_ns,
		.oldest_pending_ns = counts->doubtful ? 0 : age_ns,
		.poll_interval = poll_interval_for(activity),
	};
}
