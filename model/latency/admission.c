#include "model/latency/admission.h"

#include <math.h>

#include "base/units.h"

#define HOLD_IN_WAITS 6 /* stalls last several times as long as one of their I/Os */
#define CONVINCING_STREAK 6
#define OBVIOUSLY_OVERDUE 3
#define EASING_OVERDUE 1.5
#define LONGEST_HOLD_NS (40 * NS_PER_MS) /* so that tries come before a drive can doze off */
#define LASTING_SHARE (1.0 / 32)	 /* but under a light load, a read after every such rest */

bool admission_is_easing(const struct admission *admission, int64_t now_ns)
{
	return now_ns - admission->slow_at_ns < 2 * admission->hold_ns;
}

unsigned admission_fast_streak(const struct admission *admission, const struct window *window,
			       const struct threshold *threshold)
{
	unsigned streak = 0;

	for (; admission->hold_ns && streak < CONVINCING_STREAK; streak++) {
		const struct window_completed *io = window_completed(window, streak);

		if (!io || io->end_ns - io->latency_ns < admission->slow_at_ns ||
		    io->latency_ns > threshold_for(threshold, io->op, io->bytes))
			break;
	}
	return streak;
}

double admission_share(struct admission *admission, struct admission_evidence evidence,
		       int64_t now_ns)
{
	if (evidence.fast_streak >= CONVINCING_STREAK || !admission_is_easing(admission, now_ns))
		*admission = (struct admission){.since_ns = now_ns};
	bool easing = admission->hold_ns;

	/*
	 * A net cannot overrule the obvious, and a disk just out of trouble gets less benefit of
	 * doubt.
	 */
	if (evidence.forecast_slow ||
	    evidence.overdue > (easing ? EASING_OVERDUE : OBVIOUSLY_OVERDUE)) {
		/* The longer the trouble has gone on, the rarer the tries. */
		double hold_ns = fmax(HOLD_IN_WAITS * (double)evidence.wait_ns,
				      (double)(now_ns - admission->since_ns) / 4);

		admission->hold_ns =
			(int64_t)fmin(fmax(hold_ns, (double)admission->hold_ns), LONGEST_HOLD_NS);
		admission->slow_at_ns = now_ns;
		return 0;
	}
	double climbed = 1;
	if (easing)
		climbed = fmax(
			(double)(now_ns - admission->slow_at_ns) / (double)admission->hold_ns - 1,
			(double)evidence.fast_streak / CONVINCING_STREAK);
	return fmin(climbed * climbed,
		    evidence.lasting && evidence.unread_ns < LONGEST_HOLD_NS ? LASTING_SHARE : 1);
}
