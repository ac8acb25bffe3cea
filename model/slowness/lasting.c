#include "model/slowness/lasting.h"

#include <math.h>

#define WELL_RATIO 1.8 /* a sick disk is better only below this */

/* A spell is drawn out until it has these I/Os, or is this long. None counts for longer. */
#define SPELL_IOS 16
#define LONGEST_SPELL_S 4.0
#define SECONDS_AN_IO 0.5 /* the most that one speaks for */

/* An I/O in flight is a stall if it is far overdue and this old, or if it is very old. */
#define SHORTEST_STALL_NS 1e9
#define SURE_STALL_NS 10e9
#define STALL_WEIGHT 0.5 /* since one freeze of a few seconds is not yet sickness */

#define SATURATED_IN_FLIGHT 0.7
#define WAITING_RATIO 1.7 /* of an idle disk's latency */
#define CAPPED_S 3.0	  /* to be called at its limit, and as long again to be let off */

#define RATIO_MEMORY_S 10.0
#define IN_USE_S 60.0	    /* since a side's last spell */
#define SET_ASIDE_S 8.0	    /* likewise, after which another side's recovery speaks for it */
#define FORGET_WRITES_S 300 /* of good reads, for a disk that is no longer written */

const char *condition_name(enum condition condition)
{
	static const char *const names[] = {"unknown", "healthy", "at_limit", "sick", "unproven"};

	return names[condition];
}

static bool is_well(const struct lasting *lasting)
{
	return lasting->condition != CONDITION_SICK && lasting->condition != CONDITION_UNPROVEN;
}

static void add_to_sample(struct cell_sample *sample, const struct spell_io *io)
{
	sample->count++;
	sample->latency_ns += (float)io->latency_ns;
	sample->log_latency += log2f((float)io->latency_ns + 1);
	sample->log_work += (float)io->log_work;
}

/* By each standard before that one. */
static void excuse(struct spell_io *io, enum standard until)
{
	for (double *ratio = io->ratio; ratio < io->ratio + until; ratio++)
		*ratio = *ratio > 1 ? 1 : *ratio;
}

static void take_ios(struct lasting *lasting, const struct lasting_tick *tick)
{
	struct price_list own = {&lasting->usual, tick->rotational},
			  peers = {tick->peers, tick->rotational};
	struct priced_io priced;

	for (const struct io *io = tick->ios; io < tick->ios + tick->count; io++) {
		if (!pricing_take(&lasting->pricing, &own, tick->peers ? &peers : NULL, io,
				  &priced))
			continue;
		struct lasting_side *side = &lasting->sides[io->op];
		if (priced.teaches)
			add_to_sample(&lasting->sample[priced.cell], &priced.spell_io);
		if (priced.teaches && io->op == IO_READ && io->order == IO_RANDOM)
			add_to_sample(&lasting->sample[BASELINE_SCATTERED], &priced.spell_io);
		bool slow = fmax(priced.spell_io.ratio[BY_TYPICAL],
				 priced.spell_io.ratio[BY_PEERS]) > SLOW_RATIO;
		if (!priced.after_rest)
			side->slow_awake = slow;
		else if (slow)
			evidence_hint(&side->evidence);
		/* What waking may explain passes for usual, but clears no disk in doubt. */
		if (priced.if_waking && (side->slow_awake || !is_well(lasting)))
			continue;
		if (priced.if_waking)
			excuse(&priced.spell_io, STANDARDS);
		else if (priced.if_capped && is_well(lasting))
			excuse(&priced.spell_io, BY_IDLE_DISK);
		spell_add(&side->spell, &priced.spell_io);
	}
}

static bool slowness_makes_the_queue(const struct lasting *lasting, const struct spell *spell)
{
	return load_is_unchanged(&lasting->load) && spell_queue_is_an_effect(spell);
}

/* Whether I/O waits, all the time, on a disk that steadily does more than it usually has to. */
static bool is_capped(const struct lasting *lasting)
{
	double in_flight = 0;
	bool waits = false;

	for (int op = IO_READ; op <= IO_WRITE; op++) {
		const struct spell *spell = &lasting->sides[op].spell;

		if (spell->count == 0)
			continue;
		if (spell->failed > 0 || slowness_makes_the_queue(lasting, spell))
			return false;
		in_flight += spell->latency_ns / spell->span_ns;
		waits |= fmax(spell_ratio(spell, BY_IDLE_DISK), spell_ratio(spell, BY_TYPICAL)) >
			 WAITING_RATIO;
	}
	return waits && in_flight > SATURATED_IN_FLIGHT &&
	       load_is_capped(&lasting->usual.load, &lasting->load, lasting->at_limit);
}

static void note_ratio(struct lasting_side *side, double ratio, double seconds)
{
	if (side->evidence.slow_s == 0)
		side->ratio_s = 0;
	side->ratio += (ratio - side->ratio) * seconds / (side->ratio_s + seconds);
	side->ratio_s = fmin(side->ratio_s + seconds, RATIO_MEMORY_S);
}

struct finding {
	double ratio, despite_load, slow_share;
	enum basis basis;
};

static struct finding find_by(const struct lasting *lasting, const struct spell *spell,
			      enum standard standard, const struct baseline *usual)
{
	double ratio = spell_ratio(spell, standard);
	bool failing = spell->failed > 0.1 * spell->count;

	return (struct finding){
		ratio, failing ? ratio : ratio / load_allowance(&usual->load, &lasting->load),
		spell_slow_share(spell, standard),
		failing		       ? BASIS_ERRORS
		: standard == BY_PEERS ? BASIS_PEERS
				       : BASIS_BASELINE};
}

static struct finding worse(struct finding one, struct finding other)
{
	return other.ratio > one.ratio || isnan(one.ratio) ? other : one;
}

/* Its own record is the better witness, so the peers' is heard only if that finds nothing. */
static struct finding find(const struct lasting *lasting, const struct spell *spell,
			   const struct baseline *peers)
{
	struct finding own =
		find_by(lasting, spell,
			slowness_makes_the_queue(lasting, spell) ? BY_IDLE_DISK : BY_BASELINE,
			&lasting->usual);

	own = worse(own, find_by(lasting, spell, BY_TYPICAL, &lasting->usual));
	if (!peers || own.despite_load > SLOW_RATIO)
		return own;
	return worse(own, find_by(lasting, spell, BY_PEERS, peers));
}

/* A heavier load is reason to raise no alarm, but not to call one off. */
static void weigh(struct lasting_side *side, struct finding found, bool capped, double seconds)
{
	bool well = side->evidence.standing == STANDING_WELL;
	double ratio = well ? found.despite_load : found.ratio;

	side->slow = ratio > SLOW_RATIO && !(capped && well);
	note_ratio(side, capped ? found.ratio : ratio, seconds);
	if (side->slow) {
		side->basis = found.basis;
		evidence_weigh(&side->evidence, found.slow_share * seconds,
			       (1 - found.slow_share) * seconds, 0);
	} else if (well || ratio < WELL_RATIO) {
		evidence_weigh(&side->evidence, 0, seconds, side->spell.count);
	} else {
		evidence_weigh(&side->evidence, 0, 0, 0);
	}
}

static enum io_op op_of_cell(size_t cell)
{
	if (cell >= BASELINE_CELLS)
		return cell == BASELINE_FLUSHES ? IO_FLUSH : IO_READ;
	return cell < BASELINE_CELLS / 2 ? IO_READ : IO_WRITE;
}

static double waited_s(const struct lasting_tick *tick, enum io_op op)
{
	return (double)(op == IO_FLUSH ? tick->oldest_flush_ns : tick->oldest_pending_ns) / 1e9;
}

static void close_spell(struct lasting *lasting, enum io_op op, const struct lasting_tick *tick,
			bool capped)
{
	struct lasting_side *side = &lasting->sides[op];
	struct finding found = find(lasting, &side->spell, tick->peers);
	/* The time that an I/O has been waiting belongs to the spell in which it ends. */
	double open_s = fmin(waited_s(tick, op) * tick->time_scale, fmin(side->spell.seconds, 1));
	double seconds = fmin(fmin(side->spell.seconds - open_s, LONGEST_SPELL_S),
			      side->spell.count * SECONDS_AN_IO);
	bool was_calm = side->calm,
	     in_doubt = found.ratio > WELL_RATIO || side->evidence.slow_s > 0;

	/* With no baseline, only stalls and errors can have accused it, and they have stopped. */
	if (isnan(found.ratio) && side->evidence.slow_s > 0 &&
	    side->spell.latency_ns < side->spell.count * SHORTEST_STALL_NS)
		found = (struct finding){1, 1};
	side->calm = !(found.ratio > SLOW_RATIO);
	if (!isnan(found.ratio))
		weigh(side, found, capped, seconds);
	/* A passing spike is part of what this disk costs, unless it lasts or discards made it. */
	bool learns = is_well(lasting) && !lasting->suspect && (side->calm || was_calm) &&
		      !capped && !(in_doubt && lasting->load.discarding >= 1);
	for (size_t cell = 0; cell < BASELINE_ALL_CELLS; cell++) {
		if (op_of_cell(cell) != op)
			continue;
		if (learns)
			baseline_learn(&lasting->usual, cell, lasting->sample[cell], in_doubt);
		lasting->sample[cell] = (struct cell_sample){0};
	}
	spell_restart(&side->spell);
	side->spell.seconds = open_s;
}

static double ratio_of_wait(double waited_ns, double price_ns)
{
	return fmax(waited_ns / fmax(price_ns, 1e6), SLOW_RATIO);
}

/* How many times too long the oldest I/O has been in flight, or 0 if that is no stall. */
static double stall_ratio(const struct lasting *lasting, const struct lasting_tick *tick,
			  int64_t age_ns, double price_ns, double served)
{
	double age = (double)age_ns - pricing_waking_ns(&lasting->pricing, tick->now_ns - age_ns);
	double allowance = load_allowance(&lasting->usual.load, &lasting->load);
	/* While the disk serves others, one that waits is little beside the time that they take. */
	double overdue_ns = SLOW_RATIO * price_ns * (1 + served);

	if (age <
	    fmin(fmax(SHORTEST_STALL_NS, overdue_ns) * allowance, fmax(SURE_STALL_NS, price_ns)))
		return 0;
	return ratio_of_wait(age, price_ns);
}

static void weigh_stall(struct lasting_side *side, double ratio, double seconds)
{
	side->slow = true;
	side->calm = false;
	side->basis = BASIS_STALL;
	note_ratio(side, ratio, seconds);
	evidence_weigh(&side->evidence, STALL_WEIGHT * seconds, 0, 0);
}

/* The kernel's word is the evidence both ways, so an idle disk recovers from a reset too. */
static void weigh_response(struct lasting *lasting, int64_t unresponsive_ns, double seconds)
{
	struct lasting_side *side = &lasting->response;

	if (unresponsive_ns > 0) {
		weigh_stall(side,
			    ratio_of_wait((double)unresponsive_ns, lasting->pricing.transfer_ns),
			    fmin(seconds, 1));
	} else {
		note_ratio(side, 1, seconds);
		evidence_weigh(&side->evidence, 0, seconds, 0);
	}
	evidence_age(&side->evidence, seconds);
}

static bool is_in_use(const struct lasting_side *side)
{
	return side->ratio > 0 && side->evidence.unseen_s < IN_USE_S;
}

/* Fills in each side's stall ratio. The oldest transfer may be a read or a write. */
static void find_stalls(const struct lasting *lasting, const struct lasting_tick *tick, bool capped,
			double ratios[LASTING_SIDES])
{
	const struct pricing *pricing = &lasting->pricing;
	struct price_list own = {&lasting->usual, tick->rotational};
	double transfer = capped ? 0
				 : stall_ratio(lasting, tick, tick->oldest_pending_ns,
					       pricing->transfer_ns, lasting->load.flow[FLOW_IOS]);
	double flush_ns = baseline_flush_price_ns(&own, pricing->dirty_bytes);
	bool writing = is_in_use(&lasting->sides[IO_WRITE]);

	/* A transfer may rightly wait for as long as the flush ahead of it. */
	if (tick->oldest_flush_ns >= tick->oldest_pending_ns &&
	    (double)tick->oldest_flush_ns < SLOW_RATIO * flush_ns)
		transfer = 0;
	ratios[IO_READ] = !writing || is_in_use(&lasting->sides[IO_READ]) ? transfer : 0;
	ratios[IO_WRITE] = writing ? transfer : 0;
	ratios[IO_FLUSH] = stall_ratio(lasting, tick, tick->oldest_flush_ns, flush_ns, 0);
}

/* Steering leaves a sick disk without reads, and writes that were never slow cannot clear them. */
static void acquit_unused_sides(struct lasting *lasting, const bool recovered[LASTING_SIDES])
{
	const struct lasting_side *reads = &lasting->sides[IO_READ];
	bool any = recovered[IO_READ] || recovered[IO_WRITE] || recovered[IO_FLUSH];
	bool reads_are_good = is_in_use(reads) && reads->evidence.slow_s == 0;

	for (int op = 0; op < LASTING_SIDES; op++) {
		struct evidence *evidence = &lasting->sides[op].evidence;

		if ((any && evidence->unseen_s >= SET_ASIDE_S) ||
		    (reads_are_good && evidence->unseen_s >= FORGET_WRITES_S))
			evidence_acquit(evidence);
	}
}

static void sum_up(struct lasting *lasting)
{
	static const char *const bases[] = {"baseline", "peers", "stall", "errors"};
	const struct lasting_side *worst =
		lasting->response.evidence.standing == STANDING_SICK ? &lasting->response : NULL;
	bool unproven = false, judged = false;
	double ratio = 0;

	lasting->suspect = false;
	for (const struct lasting_side *side = lasting->sides;
	     side < lasting->sides + LASTING_SIDES; side++) {
		if (side->evidence.standing == STANDING_SICK &&
		    (!worst || side->ratio > worst->ratio))
			worst = side;
		unproven |= side->evidence.standing == STANDING_UNPROVEN;
		lasting->usual.unwell[side - lasting->sides] =
			side->evidence.standing != STANDING_WELL;
		judged |= side->ratio > 0;
		ratio = is_in_use(side) ? fmax(ratio, fmax(side->ratio, 1)) : ratio;
		lasting->suspect |= side->slow && side->evidence.unseen_s <= 2 * LONGEST_SPELL_S;
	}
	lasting->basis = worst ? bases[worst->basis] : NULL;
	lasting->ratio = worst ? fmax(worst->ratio, 1) : unproven ? 0 : ratio;
	lasting->condition = worst		 ? CONDITION_SICK
			     : unproven		 ? CONDITION_UNPROVEN
			     : lasting->at_limit ? CONDITION_AT_LIMIT
			     : judged		 ? CONDITION_HEALTHY
						 : CONDITION_UNKNOWN;
}

static void note_cap(struct lasting *lasting, bool capped, double seconds)
{
	lasting->capped_s =
		fmin(fmax(lasting->capped_s + (capped ? seconds : -seconds), 0), CAPPED_S);
	if (lasting->capped_s == 0 || lasting->capped_s == CAPPED_S)
		lasting->at_limit = lasting->capped_s > 0;
}

struct sickness lasting_sickness(const struct lasting *lasting)
{
	struct sickness sickness = {0};

	for (int i = 0; i <= LASTING_SIDES; i++) {
		const struct lasting_side *side =
			i < LASTING_SIDES ? &lasting->sides[i] : &lasting->response;

		if (side->evidence.standing != STANDING_SICK)
			continue;
		sickness.ratio[i] = (float)fmax(side->ratio, 1);
		sickness.basis[i] = (float)side->basis;
		sickness.bouts[i] = (float)side->evidence.bouts;
	}
	for (int r = 0; r < RATES && !is_well(lasting); r++)
		sickness.well_rate[r] = (float)lasting->load.well_rate[r];
	return sickness;
}

void lasting_resume(struct lasting *lasting, const struct baseline *usual,
		    const struct sickness *sickness)
{
	lasting->usual = *usual;
	for (int i = 0; i <= LASTING_SIDES; i++) {
		struct lasting_side *side =
			i < LASTING_SIDES ? &lasting->sides[i] : &lasting->response;

		if (side->evidence.standing != STANDING_WELL)
			continue;
		if (sickness->ratio[i] > 0) {
			evidence_convict(&side->evidence, sickness->bouts[i]);
			side->ratio = sickness->ratio[i];
			side->ratio_s = RATIO_MEMORY_S;
			side->basis = (enum basis)fminf(fmaxf(sickness->basis[i], 0), BASIS_ERRORS);
		} else if (i < LASTING_SIDES && usual->unwell[i] > 0) {
			evidence_doubt(&side->evidence);
		}
	}
	/* Without it, the queue that a parallel drive's slowness builds would pass for its excuse.
	 */
	for (int r = 0; r < RATES; r++)
		if (sickness->well_rate[r] > 0)
			lasting->load.well_rate[r] = sickness->well_rate[r];
	sum_up(lasting);
}

void lasting_judge(struct lasting *lasting, const struct lasting_tick *tick)
{
	double seconds = tick->load.seconds * tick->time_scale, stalls[LASTING_SIDES];
	/* With events lost, the load is not known, and neither is what to compare with. */
	bool blind = tick->lost_events > tick->count / 100, recovered[LASTING_SIDES], calm = !blind;

	if (!blind)
		take_ios(lasting, tick);
	if (seconds <= 0)
		return;
	load_note(&lasting->load, &tick->load);
	bool capped = !blind && is_capped(lasting);
	find_stalls(lasting, tick, capped, stalls);
	for (int op = 0; op < LASTING_SIDES; op++) {
		struct lasting_side *side = &lasting->sides[op];
		struct spell *spell = &side->spell;
		bool was_well = side->evidence.standing == STANDING_WELL;

		if (stalls[op] > 0)
			weigh_stall(side, stalls[op], fmin(seconds, 1));
		else if (spell->count > 0)
			spell->seconds += seconds;
		if (spell->count >= SPELL_IOS ||
		    (spell->count > 0 && spell->seconds >= LONGEST_SPELL_S))
			close_spell(lasting, (enum io_op)op, tick, capped);
		if (!blind)
			evidence_age(&side->evidence, seconds);
		recovered[op] = !was_well && side->evidence.standing == STANDING_WELL;
		calm &= side->calm || !is_in_use(side);
	}
	acquit_unused_sides(lasting, recovered);
	weigh_response(lasting, tick->unresponsive_ns, seconds);
	if (!blind)
		note_cap(lasting, capped, seconds);
	sum_up(lasting);
	if ((calm || capped) && is_well(lasting))
		load_learn(&lasting->usual.load, &lasting->load, tick->load.seconds, capped);
}
