#include "model/latency/lasting.h"

#include <math.h>
#include <string.h>

#include "units/units.h"

#define SPELL_IOS 10 /* a spell is drawn out until it has these, or is this long */
#define LONGEST_SPELL_S 10
#define STALL_NS (10 * NS_PER_S) /* longer than a hard disk takes to spin up */
#define FORGET_CULPRIT_S 900	 /* for a direction that is no longer used at all */

/* A drive is rightly slow during and just after a burst of discards. */
#define DISCARD_BURST_BYTES 0x1p26
#define DISCARD_BURST_SHARE 0.1

struct finding {
	double ratio; /* the worst; NaN if nothing could be judged */
	const char *basis;
	unsigned judged, slow; /* directions, a bit each */
};

static void weigh(struct finding *finding, const struct baseline *usual,
		  const struct baseline *spell, const char *basis)
{
	for (enum io_op op = IO_READ; op <= IO_WRITE; op++) {
		double ratio = baseline_compare(usual, spell, op);

		if (isnan(ratio))
			continue;
		finding->judged |= 1U << op;
		finding->slow |= (unsigned)(ratio > LASTING_START_RATIO) << op;
		/* Its own record is the better witness, so a peer's is named only if it adds
		 * something. */
		if (!(finding->ratio >= ratio) &&
		    !(finding->ratio > LASTING_START_RATIO && finding->basis != basis)) {
			finding->ratio = ratio;
			finding->basis = basis;
		}
	}
}

static bool take(struct lasting *lasting, struct finding finding)
{
	lasting->ratio = finding.ratio;
	lasting->suspect = finding.slow;
	if (finding.slow) {
		lasting->basis = finding.basis;
		lasting->culprits =
			(lasting->slow || lasting->streak ? lasting->culprits : 0) | finding.slow;
	}
	if (finding.judged & lasting->culprits)
		lasting->unseen_s = 0;

	if (lasting->slow ? finding.ratio >= LASTING_END_RATIO : !finding.slow)
		lasting->streak = 0;
	/* Healthy writes do not clear a disk whose reads were slow and have all gone elsewhere. */
	else if (lasting->unseen_s == 0 || lasting->unseen_s > FORGET_CULPRIT_S)
		lasting->streak++;
	if (lasting->streak < (lasting->slow ? LASTING_END_SPELLS : LASTING_START_SPELLS))
		return false;
	lasting->slow = !lasting->slow;
	lasting->streak = 0;
	return true;
}

static bool judge_spell(struct lasting *lasting, const struct baseline *peers)
{
	struct finding finding = {.ratio = NAN};

	weigh(&finding, &lasting->usual, &lasting->spell, "baseline");
	if (peers)
		weigh(&finding, peers, &lasting->spell, "peers");
	bool changed = finding.judged && take(lasting, finding);
	if (!lasting->slow && !finding.slow)
		baseline_learn(&lasting->usual, &lasting->spell,
			       finding.ratio >= LASTING_END_RATIO);
	return changed;
}

bool lasting_judge(struct lasting *lasting, const struct lasting_tick *tick)
{
	struct baseline *spell = &lasting->spell;
	bool changed = false;

	lasting->unseen_s += tick->seconds;
	baseline_add_time(spell, tick->seconds, tick->done);
	double count = baseline_count(spell, IO_READ) + baseline_count(spell, IO_WRITE);
	bool discarding = tick->discard_bytes > DISCARD_BURST_BYTES ||
			  tick->discards > DISCARD_BURST_SHARE * tick->done[FLOW_IOS];
	if (discarding)
		lasting->suspect = false;
	else if (tick->oldest_pending_ns > STALL_NS)
		changed = take(lasting, (struct finding){INFINITY, "stall", 3, 3});
	else if (count < SPELL_IOS && spell->seconds < LONGEST_SPELL_S && count > 0)
		return false;
	else if (count > 0)
		changed = judge_spell(lasting, tick->peers);
	memset(spell, 0, sizeof(*spell));
	return changed;
}
