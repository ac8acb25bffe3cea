#include "agent/trace/silence.h"

void silence_update(struct silence *silence, const struct stream_counts *counts,
		    struct silence_evidence evidence, int64_t now_ns, bool caught_up)
{
	int64_t quiet_since_ns = counts->last_end_ns > counts->last_break_ns
					 ? counts->last_end_ns
					 : counts->last_break_ns;
	int64_t overdue_ns = quiet_since_ns + SILENCE_HUNG_NS;
	bool unaudited = counts->doubtful || counts->lost_issue;
	bool was_unresponsive = silence->unresponsive;

	silence->needs_count = evidence.empty_ns <= counts->last_break_ns;
	silence->in_doubt = silence->needs_count || unaudited;
	/* An audit would have ended them, had the kernel let them go. */
	bool hung = caught_up && ((unaudited && evidence.audited_ns >= overdue_ns) ||
				  (silence->needs_count && evidence.unseen_ns >= overdue_ns));
	silence->hung_ns = hung ? now_ns - quiet_since_ns : 0;
	silence->has_fault = evidence.fault;
	silence->unresponsive = evidence.fault ? evidence.fault : hung ? "hung" : NULL;
	if (!was_unresponsive)
		silence->since_ns = now_ns - silence->hung_ns;
}
