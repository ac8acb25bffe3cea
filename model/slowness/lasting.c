#include "model/slowness/lasting.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

#define SPELL_IOS 8 /* a spell is drawn out until it has these, or is this long */
#define LONGEST_SPELL_S 10
#define STALL_NS (10 * NS_PER_S) /* longer than a hard disk takes to spin up */
#define FORGET_SIDE_S 900	 /* for a direction that is no longer used at all */

/* A drive is rightly slow during and just after a burst of discards. */
#define DISCARD_BURST_BYTES 0x1p26
#define DISCARD_BURST_SHARE 0.1

void lasting_add_io(struct lasting *lasting, const struct io *io)
{
	if (io_moves_data(io))
		baseline_add_io(&lasting->sides[io->op].spell, io);
}

/* A heavier load is reason to raise no alarm, but not to call one off. */
static void take(struct lasting *lasting, enum io_op op, struct comparison found, const char *basis)
{
	struct lasting_side *side = &lasting->sides[op], *other = &lasting->sides[!op];

	side->ratio = side->slow ? found.ratio : found.despite_load;
	side->suspect = side->ratio > LASTING_START_RATIO;
	side->unseen_s = 0;
	if (side->suspect)
		lasting->basis = basis;
	side->streak = (side->slow ? side->ratio < LASTING_END_RATIO : side->suspect)
			       ? side->streak + 1
			       : 0;
	bool recovers = side->slow && side->streak >= LASTING_END_SPELLS;
	if (recovers || (!side->slow && side->streak >= LASTING_START_SPELLS)) {
		side->slow = !side->slow;
		side->streak = 0;
	}
	/* Writes that were never slow say nothing of reads that have all gone elsewhere. */
	if (!side->slow && !side->suspect &&
	    other->unseen_s >= (recovers ? LASTING_END_SPELLS : FORGET_SIDE_S)) {
		other->slow = other->suspect = false;
		other->ratio = other->streak = 0;
	}
}

static void judge_side(struct lasting *lasting, enum io_op op, const struct lasting_tick *tick)
{
	const struct baseline *spell = &lasting->sides[op].spell;
	struct comparison found = baseline_compare(&lasting->usual, spell, tick->seeks);
	const char *basis = "baseline";

	/*
	 * Its own record is the better witness, so the peers' is heard only if that finds nothing.
	 */
	if (tick->peers && !(found.despite_load > LASTING_START_RATIO)) {
		struct comparison among_peers = baseline_compare(tick->peers, spell, tick->seeks);

		basis = "peers";
		found = (struct comparison){fmax(found.ratio, among_peers.ratio),
					    fmax(found.despite_load, among_peers.despite_load)};
	}
	if (!isnan(found.ratio))
		take(lasting, op, found, basis);
	if (!lasting->slow && !lasting->sides[op].suspect)
		baseline_learn(&lasting->usual, spell, found.despite_load >= LASTING_END_RATIO);
}

static void tick_side(struct lasting *lasting, enum io_op op, const struct lasting_tick *tick)
{
	struct lasting_side *side = &lasting->sides[op];
	double count = baseline_count(&side->spell);

	side->unseen_s += tick->seconds;
	baseline_add_time(&side->spell, tick->seconds, tick->done);
	if (tick->discard_bytes > DISCARD_BURST_BYTES ||
	    tick->discards > DISCARD_BURST_SHARE * tick->done[FLOW_IOS])
		side->suspect = false;
	else if (tick->oldest_pending_ns > STALL_NS)
		take(lasting, op, (struct comparison){INFINITY, INFINITY}, "stall");
	else if (count > 0 && count < SPELL_IOS && side->spell.seconds < LONGEST_SPELL_S)
		return;
	else if (count > 0)
		judge_side(lasting, op, tick);
	memset(&side->spell, 0, sizeof(side->spell));
}

bool lasting_judge(struct lasting *lasting, const struct lasting_tick *tick)
{
	const struct lasting_side *reads = &lasting->sides[IO_READ],
				  *writes = &lasting->sides[IO_WRITE];
	bool was_slow = lasting->slow;

	tick_side(lasting, IO_READ, tick);
	tick_side(lasting, IO_WRITE, tick);
	lasting->slow = reads->slow || writes->slow;
	lasting->suspect = (reads->suspect && reads->unseen_s <= LONGEST_SPELL_S) ||
			   (writes->suspect && writes->unseen_s <= LONGEST_SPELL_S);
	lasting->ratio = fmax(reads->ratio, writes->ratio);
	if (!lasting->slow && !lasting->suspect && tick->done[FLOW_IOS] > 0)
		baseline_learn_flow(&lasting->usual, tick->seconds, tick->done);
	return lasting->slow != was_slow;
}
