/*
 * Stalled time adds to a score, and all time takes from it. Where the score leaves zero an episode
 * begins. One that gets high enough is a stall. The rest are blips, and teach what is routine.
 */
#include "model/stall/finder.h"

#include <math.h>
#include <stdlib.h>

#include "model/stall/cause.h"

/* The score, in seconds, that opens a stall. It is the highest until the blips are known. */
#define LEAST_SCORE 0.5
#define MOST_SCORE 2.0
#define LEAST_MILD_SCORE 1.25 /* if no I/O took much longer than in the routine blips */
#define WARM_UP_S 25
#define LEAST_LOST_NS (250 * NS_PER_MS)
#define LEAST_FAILED 4

/* A slowdown that nothing explains is a stall only if it reaches one of these. */
#define SEVERE_FOR_DISK 5 /* times the usual mean */
#define SEVERE_FOR_OWNER 10
#define SEVERE_IO_NS 1e8

#define LEAST_DRAIN 0.1 /* each second */
#define MOST_DRAIN 0.9
#define LEAST_RELAPSE 0.1 /* the score that joins a further slow run to an open stall */
#define QUIET_NS (3 * NS_PER_S)
#define NEW_NORMAL_NS (3600 * NS_PER_S)

#define MEMORY_S 600
#define RECENT_S 20

/* What is learned only outside stalls. */
struct routine {
	struct typical_learner learner;
	struct disk_usual usual;
	double history_s; /* of use */
	double stalled_share;
	double blips[2];    /* the highest scores of late, falling */
	double worst_ns[2]; /* likewise, the longest I/Os of any blip */
};

struct stall_finder {
	struct owner_source owners;
	struct routine routine;

	enum { CALM, BLIP, STALL } state;
	double score, peak;
	double stalled_share_before; /* the routine's, as the episode began */
	int64_t lost_ns;
	uint64_t failed;
	int64_t scored_until_ns, last_late_ns;
	struct episode episode;
	struct parties parties;
};

struct stall_finder *stall_finder_new(struct owner_source owners)
{
	struct stall_finder *finder = calloc(1, sizeof(*finder));

	if (finder)
		finder->owners = owners;
	return finder;
}

void stall_finder_free(struct stall_finder *finder)
{
	free(finder);
}

const struct typical *stall_finder_typical(const struct stall_finder *finder)
{
	return &finder->routine.learner.typical;
}

static void learn_load(struct disk_usual *usual, const struct slice *slice, double seconds,
		       double history_s)
{
	struct stall_load now[IO_DISCARD + 1] = {0};
	double share = seconds / fmin(history_s, MEMORY_S), ended = 0;

	for (size_t i = 0; i < slice->count; i++) {
		now[slice->entries[i].op].ios += slice->entries[i].issued / seconds;
		now[slice->entries[i].op].bytes += (double)slice->entries[i].bytes / seconds;
		ended += slice->entries[i].ended;
	}
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		usual->load[op].ios += (now[op].ios - usual->load[op].ios) * share;
		usual->load[op].bytes += (now[op].bytes - usual->load[op].bytes) * share;
	}
	share = seconds / fmin(history_s, RECENT_S);
	usual->moved.ios += ((double)slice->moved / seconds - usual->moved.ios) * share;
	usual->moved.bytes += ((double)slice->moved_bytes / seconds - usual->moved.bytes) * share;
	if (ended > 0)
		usual->ahead += ((double)slice->ahead_sum / ended - usual->ahead) * share;
}

/* Idle time teaches nothing, or any load that followed it would be a surge. */
static void learn(struct stall_finder *finder, const struct slice *slice, const struct delay *delay,
		  double seconds)
{
	struct routine *routine = &finder->routine;

	if (!slice->count || slice->end.has_gap)
		return;
	seconds = fmin(seconds, 1);
	routine->history_s += seconds;
	double share = seconds / fmin(routine->history_s, MEMORY_S);
	learn_load(&routine->usual, slice, seconds, routine->history_s);
	parties_learn(&finder->parties, seconds, share, delay->stalled_ns);
	routine->stalled_share +=
		((double)delay->stalled_ns / NS_PER_S / seconds - routine->stalled_share) * share;
	for (size_t i = 0; i < COUNT_OF(routine->blips); i++) {
		routine->blips[i] *= 1 - seconds / MEMORY_S;
		routine->worst_ns[i] *= 1 - seconds / MEMORY_S;
	}
	if (!delay->stalled_ns)
		typical_learn(&routine->learner, slice->samples);
}

/* A blip is routine once one like it has come twice. */
static void note_blip(double highest[2], double figure)
{
	highest[1] = fmax(highest[1], fmin(highest[0], figure));
	highest[0] = fmax(highest[0], figure);
}

static double worst_ns_of(const struct episode *episode)
{
	double worst_ns = (double)episode->stuck.latency_ns;

	for (size_t op = 0; op < COUNT_OF(episode->during.ops); op++)
		worst_ns = fmax(worst_ns, (double)episode->during.ops[op].worst_ns);
	return worst_ns;
}

/* Blips that come at random will now and then come together, and are no worse for it. */
static double opening_score(const struct stall_finder *finder)
{
	const struct routine *routine = &finder->routine;
	bool mild = !finder->failed && worst_ns_of(&finder->episode) < 2 * routine->worst_ns[1];

	if (routine->history_s < WARM_UP_S)
		return MOST_SCORE;
	return fmin(fmax(2 * routine->blips[1], mild ? LEAST_MILD_SCORE : LEAST_SCORE), MOST_SCORE);
}

/* On a disk that is often late the score drains almost as fast as a freeze can add to it. */
static bool is_rare_freeze(const struct stall_finder *finder)
{
	const struct routine *routine = &finder->routine;
	double frozen_ns =
		fmin((double)finder->episode.during.frozen_ns, worst_ns_of(&finder->episode));
	double least_s =
		routine->history_s < WARM_UP_S ? MOST_SCORE : 2 * routine->worst_ns[1] / NS_PER_S;

	return frozen_ns / NS_PER_S >= fmin(fmax(least_s, LEAST_SCORE), MOST_SCORE);
}

static bool is_severe(const struct stall_finder *finder)
{
	double time_ns = 0, usual_ns = 0;

	FOR_EACH_PARTY (party, &finder->parties.owners) {
		double own_ns = (double)party->during.usual_ns * fmax(party->slowdown, 1);

		if (party->during.lost_ns >= LEAST_LOST_NS &&
		    (double)party->during.time_ns >= SEVERE_FOR_OWNER * own_ns)
			return true;
		time_ns += (double)party->during.time_ns;
		usual_ns += own_ns;
	}
	return time_ns >= SEVERE_FOR_DISK * usual_ns ||
	       worst_ns_of(&finder->episode) >= SEVERE_IO_NS;
}

/* A busy hypervisor or shared backend makes a disk a few times slower now and then. */
static bool is_worth_telling(const struct stall_finder *finder)
{
	struct stall stall;

	if (finder->failed || is_severe(finder))
		return true;
	cause_explain(&stall, &finder->episode, &finder->parties, finder->owners);
	return stall.cause != CAUSE_DEVICE;
}

/*
 * It must not dull the finder as a blip does, and a severe slowdown that follows should begin an
 * episode of its own. If it goes on, it slowly becomes the disk's typical speed.
 */
static void dismiss_as_mild(struct stall_finder *finder, const struct slice *slice)
{
	typical_learn(&finder->routine.learner, slice->samples);
	finder->routine.stalled_share = finder->stalled_share_before;
	finder->state = CALM;
	finder->score = 0;
}

static void follow_blip(struct stall_finder *finder, const struct slice *slice)
{
	episode_extend(&finder->episode, &finder->parties, finder->last_late_ns, false);
	finder->peak = fmax(finder->peak, finder->score);
	bool enough = (finder->score >= opening_score(finder) || is_rare_freeze(finder)) &&
		      (finder->lost_ns >= LEAST_LOST_NS || finder->failed >= LEAST_FAILED);

	if (enough && is_worth_telling(finder)) {
		finder->state = STALL;
		finder->score = 0;
	} else if (enough && finder->score >= MOST_SCORE) {
		dismiss_as_mild(finder, slice);
	} else if (finder->score == 0) {
		note_blip(finder->routine.blips, finder->peak);
		note_blip(finder->routine.worst_ns, worst_ns_of(&finder->episode));
		finder->state = CALM;
	}
}

/* The score is now of what has come since the last slice that counted. Returns true at the end. */
static bool follow_stall(struct stall_finder *finder, const struct slice *slice,
			 const struct delay *delay)
{
	struct episode *episode = &finder->episode;
	bool unbroken = episode->since.length_ns == slice->end.now_ns - slice->start_ns,
	     overlaps = delay->stalled_ns && delay->first_ns < episode->end_ns;
	double relapse = unbroken ? 0 : fmax(1.5 * finder->routine.blips[1], LEAST_RELAPSE);

	if (overlaps || finder->score > relapse) {
		episode_extend(episode, &finder->parties, finder->last_late_ns, true);
		finder->score = 0;
	}
	return finder->score == 0 && slice->end.now_ns - episode->end_ns >= QUIET_NS;
}

/* An I/O that was stuck is in the delay of each slice until it ends. Its time counts once. */
static void add_to_score(struct stall_finder *finder, struct delay *delay, int64_t now_ns,
			 double seconds)
{
	double drain = fmin(LEAST_DRAIN + 2 * finder->routine.stalled_share, MOST_DRAIN);

	if (delay->stalled_ns) {
		int64_t new_ns = delay->last_ns - finder->scored_until_ns;

		if (delay->first_ns < finder->scored_until_ns && new_ns < delay->stalled_ns)
			delay->stalled_ns = new_ns > 0 ? new_ns : 1;
		finder->scored_until_ns = now_ns;
		finder->last_late_ns = delay->last_ns;
	}
	finder->score =
		fmax(finder->score + (double)delay->stalled_ns / NS_PER_S - drain * seconds, 0);
}

/* A disk that has been slow for this long has changed, so learn it afresh. A hung one has not. */
static bool has_new_normal(const struct stall_finder *finder, const struct delay *delay)
{
	return finder->episode.end_ns - finder->episode.start_ns >= NEW_NORMAL_NS &&
	       !delay->stuck && !delay->frozen && !delay->failed;
}

bool stall_finder_take(struct stall_finder *finder, const struct slice *slice, struct stall *stall)
{
	double seconds = (double)(slice->end.now_ns - slice->start_ns) / NS_PER_S;
	bool in_stall = finder->state == STALL;

	if (seconds <= 0)
		return false;
	parties_take(&finder->parties, slice);
	struct delay delay =
		delay_of(slice, &finder->parties, stall_finder_typical(finder), in_stall);
	add_to_score(finder, &delay, slice->end.now_ns, seconds);
	parties_follow_surges(&finder->parties, slice,
			      (struct slice_outcome){delay.stalled_ns, delay.frozen, in_stall});
	if (finder->state == CALM && finder->score > 0) {
		episode_begin(&finder->episode, &finder->parties, slice, &delay,
			      &finder->routine.usual);
		finder->state = BLIP;
		finder->peak = 0;
		finder->stalled_share_before = finder->routine.stalled_share;
		finder->lost_ns = 0;
		finder->failed = 0;
	}
	if (finder->state != CALM)
		episode_add(&finder->episode, &finder->parties, slice, &delay);
	if (finder->state == BLIP) {
		finder->lost_ns += delay.lost_ns;
		finder->failed += delay.failed;
		follow_blip(finder, slice);
	}
	if (finder->state != STALL)
		learn(finder, slice, &delay, seconds);
	if (!in_stall || !(follow_stall(finder, slice, &delay) || has_new_normal(finder, &delay)))
		return false;
	cause_explain(stall, &finder->episode, &finder->parties, finder->owners);
	if (has_new_normal(finder, &delay))
		finder->routine = (struct routine){0};
	finder->state = CALM;
	finder->score = 0;
	return true;
}

bool stall_finder_peek(const struct stall_finder *finder, struct stall *stall)
{
	if (finder->state != STALL)
		return false;
	cause_explain(stall, &finder->episode, &finder->parties, finder->owners);
	stall->open = true;
	return true;
}
