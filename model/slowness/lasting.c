#include "model/slowness/lasting.h"

/* The most time that one I/O speaks for. Three failures are enough, however seldom they come. */
#define SECONDS_AN_IO 0.5
#define SECONDS_A_FAILURE 4.0
#define FAILING_SHARE 0.1
#define FAILED_RATIO 20.0 /* the least that failing I/O counts as, however quick */

#define FREEZE_S 2.5	    /* beyond this a wait counts half, as one reset is not yet sickness */
#define HUNG_NS 10e9	    /* no I/O rightly waits this long while others end far sooner */
#define SEEK_NS 8e6	    /* what a head may take, however near its last places were */
#define LEAST_SEEK_NS 1.5e6 /* a disk that is quicker only says that it rotates */

#define MEAN_S 10.0   /* for the figures that are shown */
#define LIMITED_S 3.0 /* to be called at its limit, and as long again to be let off */
#define IN_USE_S 60.0
#define SET_ASIDE_S 8.0	    /* without I/O, after which another op's recovery speaks for one */
#define FORGET_WRITES_S 300 /* likewise, of good reads */

const char *condition_name(enum condition condition)
{
	static const char *const names[] = {"unknown", "healthy", "at_limit", "sick", "unproven"};

	return names[condition];
}

void lasting_init(struct lasting *lasting)
{
	lasting->time_scale = 1;
	account_refresh(&lasting->account);
}

static bool is_well(const struct lasting *lasting)
{
	return lasting->verdict.condition != CONDITION_SICK &&
	       lasting->verdict.condition != CONDITION_UNPROVEN;
}

static bool is_in_use(const struct lasting_check *check)
{
	return check->mean_s > 0 && check->evidence.unseen_s < IN_USE_S;
}

/* The means start afresh with the slowness, so that they give its true size. */
static void weigh(struct lasting_check *check, const struct statement *statement, enum basis basis,
		  double seconds)
{
	bool slow = over_most(statement->over) > 1;

	if (slow && check->evidence.finding == FOUND_WELL &&
	    (check->evidence.good_s > LIMITED_S || check->evidence.share == 0))
		check->mean_s = check->evidence.good_s = 0;
	double share = check->mean_s > 0 ? seconds / (check->mean_s + seconds) : 1;
	check->latency_ns += (statement->latency_ns - check->latency_ns) * share;
	check->usual_ns += (statement->usual_ns - check->usual_ns) * share;
	check->mean_s = fmin(check->mean_s + seconds, MEAN_S);
	check->basis = slow ? basis : check->basis;
	check->slow = slow;
	check->judged |= !slow;
	evidence_weigh(&check->evidence, statement->over, seconds, statement->ios);
	/* A pause of the whole disk counts for as long as it lasts, and no longer. */
	if (statement->over.mean > 1 && 2 * statement->frozen_ns <= statement->worst_ns)
		evidence_owe(&check->evidence, (statement->over.mean - 1) * seconds);
}

static bool is_failing(const struct statement *statement)
{
	return statement->failed > FAILING_SHARE * statement->ios;
}

static bool seeks(const struct lasting *lasting)
{
	return lasting->rotational &&
	       lasting->account.prices.service_ns[class_of(RANDOM_READ, 1)] > LEAST_SEEK_NS;
}

/* Its own record is the better witness, so a like disk's is heard only if that finds nothing. */
static struct statement read_op(const struct lasting *lasting, enum io_op op, enum basis *basis)
{
	const struct time_account *account = &lasting->account;
	struct statement statement = account_read(account, &account->cost, op);

	*basis = BASIS_BASELINE;
	if (lasting->peer && over_most(statement.over) <= 1) {
		struct statement by_peer = account_read(account, lasting->peer, op);

		/* That it does as much as it ever has is no excuse, if it has always been slow. */
		by_peer.at_limit &= account->queueing.write_fall > 0;
		by_peer.in_bursts = false;
		if (over_most(by_peer.over) > over_most(statement.over)) {
			*basis = BASIS_PEERS;
			statement = over_most(by_peer.over) > 1 || !is_well(lasting) ? by_peer
										     : statement;
		}
	}
	if (statement.known > 0 && seeks(lasting)) {
		double most = statement.latency_ns / slow_beyond_ns(SEEK_NS);

		statement.over = (struct over){.mean = fmin(statement.over.mean, most),
					       .typical = fmin(statement.over.typical, most)};
	}
	if (is_failing(&statement)) {
		*basis = BASIS_ERRORS;
		statement.usual_ns = statement.known > 0 ? statement.usual_ns : HOST_NOISE_NS;
		statement.latency_ns =
			fmax(statement.latency_ns, FAILED_RATIO * statement.usual_ns);
		statement.over.mean = FAILED_RATIO / SLOW_RATIO;
		statement.at_limit = statement.in_bursts = false;
	}
	return statement;
}

/* From when its first I/O could have been issued, or from the last weighing if that is later. */
static double seconds_of(const struct lasting_check *check, const struct statement *statement,
			 int64_t now_ns)
{
	double each_s = is_failing(statement) ? SECONDS_A_FAILURE : SECONDS_AN_IO;

	each_s = fmax(each_s,
		      fmin(fmax(statement->latency_ns, (double)statement->frozen_ns) / NS_PER_S,
			   FREEZE_S));
	return fmin(fmin((double)(now_ns - check->weighed_ns) / NS_PER_S,
			 (double)(now_ns - statement->start_ns) / NS_PER_S + each_s),
		    fmin(each_s * statement->ios, SECONDS_A_FAILURE));
}

/* A heavier load is reason to raise no alarm. Of a sick disk it is no news, until that is unproven.
 */
static void judge_op(struct lasting *lasting, enum io_op op, int64_t now_ns)
{
	struct lasting_check *check = &lasting->checks[op];
	enum basis basis;
	struct statement statement = read_op(lasting, op, &basis);
	double seconds = seconds_of(check, &statement, now_ns);
	bool slow = over_most(statement.over) > 1, well = is_well(lasting);
	bool sick = lasting->verdict.condition == CONDITION_SICK;
	bool excused = slow && (statement.at_limit || statement.in_bursts);

	check->waits_at_limit =
		statement.at_limit && lasting->account.queueing.saturated &&
		statement.parts.load_ns + statement.parts.device_ns > statement.parts.service_ns;
	if (excused)
		statement.over = (struct over){0};
	/* With nothing to go by, only a hang or errors can have accused it, and they have stopped.
	 */
	if ((statement.latency_ns > 0 && !(excused && sick)) ||
	    (!well && check->basis >= BASIS_STALL && statement.failed == 0 && statement.known == 0))
		weigh(check, &statement, basis, seconds * lasting->time_scale);
	check->weighed_ns = now_ns;
	/* A passing spike is part of what this disk costs, unless it lasts. */
	bool calm = well;
	for (size_t other = IO_READ; other <= IO_FLUSH; other++)
		calm &= !is_in_use(&lasting->checks[other]) ||
			evidence_may_teach(&lasting->checks[other].evidence, slow);
	account_settle(&lasting->account, op,
		       sick || excused || (well && check->evidence.typical > 0) ? 0 : seconds, calm,
		       slow);
}

static void weigh_wait(struct lasting *lasting, struct lasting_check *check, double waited_ns,
		       int64_t now_ns)
{
	double since_ns = fmin((double)(now_ns - check->weighed_ns), waited_ns);
	struct statement statement = {.latency_ns = waited_ns,
				      .usual_ns =
					      check->usual_ns > 0 ? check->usual_ns : HOST_NOISE_NS,
				      .over.mean = FAILED_RATIO};

	weigh(check, &statement, BASIS_STALL,
	      fmin(since_ns / NS_PER_S, FREEZE_S) * lasting->time_scale /
		      (waited_ns > FREEZE_S * NS_PER_S && waited_ns < HUNG_NS ? 2 : 1));
	check->weighed_ns = now_ns;
}

/* A silent disk keeps every op waiting. One that serves others may still have lost an I/O. */
static void judge_waiting(struct lasting *lasting, const struct slice *slice)
{
	FOR_EACH_ENTRY (entry, slice) {
		if (!entry->waiting)
			continue;
		struct lasting_check *check = &lasting->checks[entry->op];
		double age_ns = (double)min_i64(entry->longest_ns, slice->oldest.latency_ns);

		if (age_ns > slow_beyond_ns(entry->op == IO_FLUSH ? 0 : slice->held_ns) &&
		    (slice->silent_ns >= SURELY_PENDING_NS ||
		     (age_ns > HUNG_NS &&
		      (check->slow || age_ns > FAILED_RATIO * check->latency_ns))))
			weigh_wait(lasting, check, age_ns, slice->end_ns);
	}
}

/* The kernel's word is the evidence both ways, so an idle disk recovers from a reset too. */
static void judge_response(struct lasting *lasting, const struct slice *slice)
{
	struct lasting_check *check = &lasting->checks[CHECK_RESPONSE];

	lasting->unresponsive_ns =
		slice->resetting ? lasting->unresponsive_ns + slice->end_ns - slice->start_ns : 0;
	if (slice->resetting)
		weigh_wait(lasting, check, (double)lasting->unresponsive_ns, slice->end_ns);
	else if (check->mean_s > 0)
		evidence_weigh(&check->evidence, (struct over){0},
			       slice_seconds(slice) * lasting->time_scale, 0);
	check->slow = slice->resetting;
}

/* Steering leaves a sick disk without reads, and writes that were never slow cannot clear them. */
static void clear_unused_ops(struct lasting *lasting, bool any_recovered)
{
	const struct lasting_check *reads = &lasting->checks[IO_READ];
	bool reads_are_good =
		is_in_use(reads) && reads->evidence.finding == FOUND_WELL && !reads->slow;

	for (struct lasting_check *check = lasting->checks;
	     check < lasting->checks + CHECK_RESPONSE; check++)
		if (check->evidence.finding != FOUND_WELL &&
		    ((any_recovered && check->evidence.unseen_s >= SET_ASIDE_S) ||
		     (reads_are_good && check->evidence.unseen_s >= FORGET_WRITES_S)))
			evidence_set(&check->evidence, FOUND_WELL, check->evidence.bouts, 0);
}

static double ratio_of(const struct lasting_check *check)
{
	return check->usual_ns > 0 ? fmax(check->latency_ns / check->usual_ns, 1) : 1;
}

static void sum_up(struct lasting *lasting)
{
	static const char *const bases[] = {"baseline", "peers", "stall", "errors"};
	const struct lasting_check *worst = NULL;
	struct health_verdict verdict = {0};
	bool sick = false, unproven = false, judged = false;

	for (size_t i = 0; i < LASTING_CHECKS; i++) {
		const struct lasting_check *check = &lasting->checks[i];
		bool is_sick = check->evidence.finding == FOUND_SICK;

		if ((is_sick || (!sick && i != CHECK_RESPONSE && is_in_use(check))) &&
		    (!worst || is_sick != sick || ratio_of(check) > ratio_of(worst)))
			worst = check;
		sick |= is_sick;
		unproven |= check->evidence.finding == FOUND_UNPROVEN;
		judged |= check->judged;
		verdict.suspect |= check->slow && check->evidence.unseen_s < SET_ASIDE_S;
	}
	verdict.condition = sick		? CONDITION_SICK
			    : unproven		? CONDITION_UNPROVEN
			    : lasting->at_limit ? CONDITION_AT_LIMIT
			    : judged		? CONDITION_HEALTHY
						: CONDITION_UNKNOWN;
	if (worst && (sick || (judged && !unproven))) {
		size_t op = (size_t)(worst - lasting->checks);

		verdict.ratio = fmax(ratio_of(worst),
				     sick && worst->basis == BASIS_ERRORS ? FAILED_RATIO : 1);
		verdict.basis = sick ? bases[worst->basis] : NULL;
		if (op != CHECK_RESPONSE &&
		    !(worst->basis == BASIS_ERRORS && (sick || worst->slow))) {
			verdict.op = io_op_name((enum io_op)op);
			verdict.latency_ns = worst->latency_ns;
			verdict.usual_ns = worst->usual_ns;
		}
	}
	lasting->verdict = verdict;
}

static void follow_limit(struct lasting *lasting, double seconds)
{
	bool waits = false;

	for (size_t op = IO_READ; op <= IO_WRITE; op++)
		waits |= lasting->checks[op].waits_at_limit &&
			 lasting->checks[op].evidence.unseen_s < LIMITED_S;
	lasting->limited_s =
		fmin(fmax(lasting->limited_s + (waits ? seconds : -seconds), 0), LIMITED_S);
	if (lasting->limited_s == 0 || lasting->limited_s == LIMITED_S)
		lasting->at_limit = lasting->limited_s > 0;
}

void lasting_take(struct lasting *lasting, const struct slice *slice)
{
	struct time_account *account = &lasting->account;
	double seconds = slice_seconds(slice) * lasting->time_scale;
	bool recovered = false;

	account_take(account, slice);
	if (slice->oldest.latency_ns)
		judge_waiting(lasting, slice);
	judge_response(lasting, slice);
	for (size_t i = 0; i < LASTING_CHECKS; i++) {
		struct evidence *evidence = &lasting->checks[i].evidence;
		bool was_well = evidence->finding == FOUND_WELL;

		if (i != CHECK_RESPONSE && slice->woke[i])
			evidence_hint(evidence);
		if (i != CHECK_RESPONSE && account_is_due(account, (enum io_op)i, slice->end_ns))
			judge_op(lasting, (enum io_op)i, slice->end_ns);
		if (!slice->has_gap)
			evidence_age(evidence, seconds);
		recovered |= !was_well && evidence->finding == FOUND_WELL;
	}
	clear_unused_ops(lasting, recovered);
	if (!slice->has_gap)
		follow_limit(lasting, seconds);
	sum_up(lasting);
	bool calm = is_well(lasting) && !lasting->verdict.suspect;
	if (account_is_due(account, IO_DISCARD, slice->end_ns))
		account_settle(account, IO_DISCARD, calm ? SECONDS_AN_IO : 0, calm, false);
	if (calm)
		account_learn_flow(account, slice);
}

void lasting_sickness(const struct lasting *lasting, struct sickness sickness[LASTING_CHECKS])
{
	for (size_t i = 0; i < LASTING_CHECKS; i++) {
		const struct lasting_check *check = &lasting->checks[i];

		if (check->evidence.finding == FOUND_WELL)
			sickness[i] = (struct sickness){0};
		else
			sickness[i] = (struct sickness){.finding = (float)check->evidence.finding,
							.basis = (float)check->basis,
							.bouts = (float)check->evidence.bouts,
							.trials = (float)check->evidence.trials,
							.latency_ns = (float)check->latency_ns,
							.usual_ns = (float)check->usual_ns};
	}
}

void lasting_resume(struct lasting *lasting, const struct cost *cost,
		    const struct usual_flow *usual, const struct sickness sickness[LASTING_CHECKS])
{
	cost_copy(&lasting->account.cost, cost);
	lasting->account.usual = *usual;
	account_refresh(&lasting->account);
	for (size_t i = 0; i < LASTING_CHECKS; i++) {
		struct lasting_check *check = &lasting->checks[i];

		if (check->evidence.finding != FOUND_WELL || !(sickness[i].finding > 0))
			continue;
		evidence_set(&check->evidence,
			     sickness[i].finding == FOUND_SICK ? FOUND_SICK : FOUND_UNPROVEN,
			     sickness[i].bouts, sickness[i].trials);
		check->basis = (enum basis)fminf(fmaxf(sickness[i].basis, 0), BASIS_ERRORS);
		check->latency_ns = sickness[i].latency_ns;
		check->usual_ns = sickness[i].usual_ns;
		check->mean_s = MEAN_S;
	}
	sum_up(lasting);
}
