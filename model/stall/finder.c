/*
 * An episode begins when someone is kept waiting. Stalled time adds to a score, and all time takes
 * from it. An episode that holds one I/O for long, or that lasts, is a stall if it has a victim.
 * The rest teach what is usual.
 */
#include "model/stall/finder.h"

#include <stdlib.h>

#include "model/stall/cause.h"

#define DRAIN 0.33 /* of the score, each second */
#define LASTING_S 0.5
#define LEAST_LOST_NS (250 * NS_PER_MS)
#define RELAPSE_S 0.1 /* the score that joins a further slow run to an episode */

/* A busy hypervisor makes a disk a few times slower now and then, which is not worth telling. */
#define SEVERE_RATIO 5

/* An episode ends after thrice its stalled time with no more, within these. */
#define LEAST_QUIET_NS NS_PER_S
#define MOST_QUIET_NS (3 * NS_PER_S)
#define NEW_NORMAL_NS (3600 * NS_PER_S)

struct stall_finder {
	struct owner_source owners;
	int64_t limit_ns;
	double tail_ns, pause_ns; /* for which this disk keeps holding an I/O, or all. They fade */

	enum { CALM, EPISODE, STALL } state;
	double score;	/* of what has come since the last slice that counted */
	bool confirmed; /* it has been sharp, or has lasted */
	int64_t now_ns, last_late_ns, next_look_ns;
	struct flow around; /* the last second or so */
	struct episode episode;
	struct parties parties;
};

struct stall_finder *stall_finder_new(struct owner_source owners, int64_t limit_ns)
{
	struct stall_finder *finder = calloc(1, sizeof(*finder));

	if (finder) {
		finder->owners = owners;
		finder->limit_ns = limit_ns;
	}
	return finder;
}

void stall_finder_free(struct stall_finder *finder)
{
	free(finder);
}

static void stretch_add(struct stretch *sum, const struct stretch *more)
{
	flow_add(&sum->flow, 1, &more->flow);
	sum->stalled_ns += more->stalled_ns;
	sum->frozen_ns += more->frozen_ns;
	sum->reset |= more->reset;
	sum->failed_over |= more->failed_over;
	sum->has_gap |= more->has_gap;
}

static void begin(struct stall_finder *finder, const struct delay *delay)
{
	finder->state = EPISODE;
	finder->confirmed = false;
	finder->episode.start_ns = max_i64(delay->first_ns, finder->episode.end_ns);
	finder->next_look_ns = finder->episode.start_ns + LEAST_QUIET_NS;
	finder->episode.during = finder->episode.since = (struct stretch){0};
	FOR_EACH_PARTY (party, &finder->parties) {
		party->lead = party->surge;
		party->lead.harmless_ns = min_i64(party->lead.harmless_ns,
						  finder->episode.start_ns - party->lead.start_ns);
	}
}

static void add_slice(struct stall_finder *finder, const struct slice *slice, int64_t stalled_ns)
{
	struct episode *episode = &finder->episode;
	bool is_after = episode->since.flow.length_ns < AFTER_NS;

	stretch_add(&episode->since, &(struct stretch){.flow = slice->flow,
						       .stalled_ns = stalled_ns,
						       .frozen_ns = slice->frozen_ns > SLICE_NS / 2
									    ? slice->frozen_ns
									    : 0,
						       .reset = slice->resetting,
						       .failed_over = slice->failovers > 0,
						       .has_gap = slice->has_gap});
	episode->silent_ns = slice->silent_ns >= SURELY_PENDING_NS ? slice->silent_ns : 0;
	episode->after_ns += is_after ? slice->flow.length_ns : 0;
	FOR_EACH_PARTY (party, &finder->parties) {
		load_add(&party->after, party->now.load, is_after);
		/* For one that joins later, only its start. */
		if (!party->lead.last_ns && party->surge.last_ns)
			party->lead = (struct surge){.start_ns = party->surge.start_ns,
						     .last_ns = party->surge.start_ns + 1,
						     .before = party->surge.before};
	}
}

/* Makes the slices since the last call a part of the episode. */
static void extend(struct stall_finder *finder)
{
	struct episode *episode = &finder->episode;

	FOR_EACH_PARTY (party, &finder->parties) {
		tally_add(&party->during, &party->since);
		party->since = (struct tally){0};
		party->active_ns = party->seen_ns;
		party->after = (struct load){0};
	}
	stretch_add(&episode->during, &episode->since);
	episode->since = (struct stretch){0};
	episode->after_ns = 0;
	episode->end_ns = finder->last_late_ns;
}

static bool is_worth_telling(const struct stall_finder *finder, struct stall *stall)
{
	struct severity severity =
		cause_explain(stall, &finder->episode, &finder->parties, finder->owners);

	return severity.sharp ||
	       (stall->lost_ns >= LEAST_LOST_NS &&
		finder->episode.during.stalled_ns >= LASTING_S * NS_PER_S &&
		(severity.ratio >= SEVERE_RATIO || severity.worst_ratio >= HELD_RATIO ||
		 (stall->cause != CAUSE_DEVICE && stall->cause != CAUSE_UNCLEAR)));
}

/* What was no stall is usual. So is what a surge that harmed no one else took behind itself. */
static void end(struct stall_finder *finder, bool was_usual)
{
	struct episode *episode = &finder->episode;
	struct parties *parties = &finder->parties;

	FOR_EACH_PARTY (party, parties) {
		const struct harm *own = &party->during.harms[HEAVY];

		if (was_usual && finder->confirmed && party->surge.last_ns && own->ended > 0 &&
		    party_work_ns(parties, party, party->during.load) * NS_PER_S >
			    SURGE_RATIO *
				    party_work_ns(parties, party, party_usual(parties, party)) *
				    episode->during.flow.length_ns)
			party->surge.queue_ns = own->time_ns / own->ended;
		if (was_usual)
			tally_add(&party->since, &party->during);
		party->during = (struct tally){0};
		party->lead = (struct surge){0};
	}
	parties_learn(parties, (episode->since.flow.length_ns +
				(was_usual ? episode->during.flow.length_ns : 0)) /
				       NS_PER_S);
	finder->state = CALM;
	finder->score = 0;
}

/* An I/O that waits is in the delay of each slice until it ends. Its time counts once. */
static int64_t newly_stalled_ns(const struct stall_finder *finder, const struct delay *delay)
{
	if (!delay->stalled_ns || delay->first_ns >= finder->last_late_ns)
		return delay->stalled_ns;
	return min_i64(delay->stalled_ns, max_i64(delay->last_ns - finder->last_late_ns, 1));
}

static void follow_episode(struct stall_finder *finder, const struct slice *slice,
			   const struct delay *delay)
{
	int64_t stalled_ns = newly_stalled_ns(finder, delay);
	bool unbroken = finder->episode.since.flow.length_ns == 0;

	add_slice(finder, slice, stalled_ns);
	finder->score = fmax(
		finder->score + (double)stalled_ns / NS_PER_S - DRAIN * slice_seconds(slice), 0);
	if (!stalled_ns)
		return;
	finder->last_late_ns = delay->last_ns;
	finder->confirmed |= delay->sharp || finder->score >= LASTING_S;
	if (finder->state == EPISODE && !finder->confirmed) {
		extend(finder);
	} else if (delay->sharp || (unbroken && 2 * stalled_ns > SLICE_NS) ||
		   finder->score > RELAPSE_S) {
		extend(finder);
		finder->score = 0;
	}
}

/* Slow I/Os that keep coming, on a disk that is on the whole as quick as ever, are its tail. */
static bool is_only_its_tail(struct stall_finder *finder, struct stall *stall)
{
	const struct episode *episode = &finder->episode;
	const struct queue_sums *now = &episode->during.flow.all,
				*usual = &episode->usual.lately.all;

	if (episode->end_ns - episode->start_ns < MOST_QUIET_NS ||
	    episode->since.flow.length_ns == 0 ||
	    now->queued_ns * usual->arrivals >= SLOW_RATIO * usual->queued_ns * now->arrivals)
		return false;
	cause_explain(stall, episode, &finder->parties, finder->owners);
	if (stall->cause != CAUSE_DEVICE || stall->worst_ns > SURELY_PENDING_NS)
		return false;
	finder->tail_ns = SURGE_RATIO * (double)stall->worst_ns;
	finder->pause_ns = stall->frozen_ns > SLICE_NS ? finder->tail_ns : 0;
	return true;
}

/* Returns true if a stall has ended. */
static bool decide(struct stall_finder *finder, const struct slice *slice, struct stall *stall)
{
	const struct episode *episode = &finder->episode;
	int64_t quiet_ns = min_i64(
		max_i64(3 * min_i64(episode->during.stalled_ns, MOST_QUIET_NS), LEAST_QUIET_NS),
		MOST_QUIET_NS);
	bool over = slice->end_ns - episode->end_ns >= quiet_ns &&
		    slice->flow.busy_ns < slice->flow.length_ns * (1 + !!slice->class_count);

	if (!finder->confirmed) {
		if (finder->score == 0)
			end(finder, true);
		return false;
	}
	over |= slice->end_ns - episode->end_ns >= MOST_QUIET_NS;
	if (finder->state == EPISODE && (over || slice->end_ns >= finder->next_look_ns)) {
		if (!is_worth_telling(finder, stall)) {
			/* One that loses little each second may yet lose enough. */
			if (over || slice->end_ns - episode->start_ns >= MOST_QUIET_NS ||
			    !stall->victim_count)
				end(finder, true);
			finder->next_look_ns = slice->end_ns + AFTER_NS;
			return false;
		}
		finder->state = STALL;
	}
	/* A disk that has been slow for this long has changed. A hung or failing one has not. */
	bool changed = finder->state == STALL && !over && slice->class_count &&
		       !slice->oldest.latency_ns &&
		       (episode->end_ns - episode->start_ns >= NEW_NORMAL_NS ||
			is_only_its_tail(finder, stall));
	if (finder->state != STALL || !(over || changed))
		return false;
	cause_explain(stall, episode, &finder->parties, finder->owners);
	end(finder, changed);
	return true;
}

bool stall_finder_take(struct stall_finder *finder, const struct slice *slice, struct stall *stall)
{
	struct parties *parties = &finder->parties;

	finder->now_ns = slice->end_ns;
	if (slice->end_ns <= slice->start_ns)
		return false;
	struct delay delay =
		parties_take(parties, slice,
			     max_i64(finder->limit_ns,
				     (int64_t)(slice->frozen_ns > SLICE_NS / 2 ? finder->pause_ns
									       : finder->tail_ns)));
	/* A blip that has all but drained is no part of what now begins. */
	if (finder->state == EPISODE && !finder->confirmed && delay.sharp &&
	    delay.first_ns > finder->episode.end_ns + SLICE_NS)
		end(finder, true);
	if (finder->state == CALM && delay.stalled_ns)
		begin(finder, &delay);
	parties_follow_surges(parties, slice, delay.stalled_ns);
	FOR_EACH_PARTY (party, parties)
		tally_add(&party->since, &party->now);
	if (finder->state != CALM) {
		follow_episode(finder, slice, &delay);
		return decide(finder, slice, stall);
	}
	finder->tail_ns = fmax(finder->tail_ns * exp(-slice_seconds(slice) / USUAL_S), 1);
	finder->pause_ns = fmin(finder->pause_ns, finder->tail_ns);
	flow_add(&finder->around, exp(-slice_seconds(slice)), &slice->flow);
	usual_flow_learn(&finder->episode.usual, &slice->flow, &finder->around);
	/* Idle time teaches nothing, or any load that followed it would be a surge. */
	if (slice->entry_count)
		parties_learn(parties, slice_seconds(slice));
	return false;
}

bool stall_finder_peek(const struct stall_finder *finder, struct stall *stall)
{
	if (finder->state != STALL)
		return false;
	cause_explain(stall, &finder->episode, &finder->parties, finder->owners);
	stall->open = true;
	return true;
}

bool stall_finder_finish(const struct stall_finder *finder, struct stall *stall)
{
	if (finder->state == CALM || !finder->confirmed ||
	    (!is_worth_telling(finder, stall) && finder->state != STALL))
		return false;
	stall->open = finder->now_ns - stall->end_ns < AFTER_NS;
	return true;
}
