/*
 * The victims' time beyond their usual is split among the parties that did more than theirs. Each
 * has a claim, from 0 to 1: how much of that time its extra work can explain. What no one claims is
 * the device's.
 */
#include "model/stall/cause.h"

#include <stdlib.h>

#define SURE_CLAIM 0.67
#define LEAST_CLAIM 0.33

/*
 * The share of the stalled time that extra work must fill, for a whole claim. A write is priced as
 * it is acknowledged, and may cost several times that, or up to the fall of a drive whose cache is
 * full.
 */
#define FULL_SHARE 0.5
#define FULL_WRITE_SHARE 0.15
#define FULL_BUFFERED_SHARE 0.03

#define LIKE_WORK 0.6 /* of its rate in the stall */
#define MOSTLY 0.7
#define MODEST_RISE 4 /* times its usual */
#define COMMON_RISE 1.15
#define LEAST_WEIGHT 0.25 /* of the first culprit's extra work, for a further one */

struct scene {
	const struct episode *episode;
	const struct parties *parties;
	struct queueing queueing;
	double seconds, stalled_ns;
	double work_ns, usual_work_ns; /* the disk's, over that time */
	double steady_rise;	       /* in the work of those who did not surge by far */
	bool frozen;		       /* for most of it */
};

struct suspect {
	const struct party *party;
	struct load load; /* each second */
	double extra_ns, claim;
};

static struct scene scene_of(const struct episode *episode, const struct parties *parties)
{
	const struct stretch *during = &episode->during;
	double duration_ns = (double)(episode->end_ns - episode->start_ns), steady_ns = 0;
	struct scene scene = {
		.episode = episode,
		.parties = parties,
		.queueing = flow_judge(&during->flow, &episode->usual, (struct queueing){0}),
		.seconds = fmax(duration_ns, during->flow.length_ns) / NS_PER_S,
		.stalled_ns = fmax(fmin((double)during->stalled_ns, duration_ns), 1),
	};

	scene.frozen =
		(double)(during->frozen_ns + episode->silent_ns) >= MOSTLY * scene.stalled_ns;
	FOR_EACH_PARTY (party, parties) {
		double usual_ns = party_usual(parties, party).work_ns * scene.seconds,
		       work_ns = party->during.load.work_ns;

		scene.work_ns += work_ns;
		scene.usual_work_ns += usual_ns;
		steady_ns += work_ns < MODEST_RISE * usual_ns ? work_ns : usual_ns;
	}
	scene.steady_rise = steady_ns / (scene.usual_work_ns + 1);
	return scene;
}

/* By its size alone. Under a cap, the disk is full with less than it has shown that it can do. */
static double claim_of(const struct scene *scene, enum io_op op, double extra_ns)
{
	double share = extra_ns / scene->stalled_ns, claim = share / FULL_SHARE;

	if (scene->frozen)
		return op == IO_READ ? 0 : claim;
	if (scene->queueing.at_cap[BOTH_WAYS])
		claim = fmax(claim, extra_ns / (MOSTLY * scene->work_ns));
	if (op != IO_WRITE)
		return claim;
	return fmax(claim, fmax(share / FULL_WRITE_SHARE,
				fmin(share / FULL_BUFFERED_SHARE,
				     extra_ns / (SURGE_RATIO * scene->usual_work_ns + 1))));
}

/*
 * A cause comes with the stall and goes with it. Only writes can do their harm later, once they
 * have filled a cache. Heavy ones that went on, or may yet, are not cleared but left in doubt.
 */
static double hold_to_timing(const struct scene *scene, const struct party *party,
			     struct suspect suspect)
{
	const struct episode *episode = scene->episode;
	double rate = suspect.load.work_ns / NS_PER_S;
	double lead_rate =
		party->lead.load.work_ns / (double)(party->lead.last_ns - party->lead.start_ns + 1);
	bool seen_after = episode->after_ns >= AFTER_NS;
	bool went_on = seen_after && party->after_work_ns / episode->after_ns > LIKE_WORK * rate;
	bool came_before = party->lead.harmless_ns >= AFTER_NS && lead_rate > LIKE_WORK * rate;
	double late_ns = (double)(party->lead.start_ns - episode->start_ns);

	if (late_ns > (scene->frozen ? SLICE_NS : SLICE_NS + scene->seconds * NS_PER_S / 2))
		return 0;
	if (!went_on && (!came_before || (seen_after && party->op != IO_READ)))
		return fmin(suspect.claim, 1);
	return party->op != IO_READ && suspect.extra_ns > FULL_SHARE * scene->stalled_ns &&
			       suspect.extra_ns > SURGE_RATIO * scene->usual_work_ns
		       ? (SURE_CLAIM + LEAST_CLAIM) / 2
		       : 0;
}

/* The load is taken over the whole stall, so the backlog that follows a freeze is no surge. */
static struct suspect weigh(const struct scene *scene, const struct party *party)
{
	const struct surge *lead = &party->lead;
	double usual_ns = party_usual(scene->parties, party).work_ns,
	       lead_s = (double)(lead->last_ns - lead->start_ns) / NS_PER_S;
	struct suspect suspect = {.party = party};

	load_add(&suspect.load, party->during.load, 1 / scene->seconds);
	/* A long lead counts at its rate, for a writer that the stall has slowed. */
	if (lead->harmless_ns < AFTER_NS)
		load_add(&suspect.load, lead->load, 1 / scene->seconds);
	else if (party->op == IO_WRITE && !scene->frozen &&
		 party->surge.last_ns + AFTER_NS > scene->episode->start_ns &&
		 lead->load.work_ns / lead_s > suspect.load.work_ns) {
		suspect.load = (struct load){0};
		load_add(&suspect.load, lead->load, 1 / lead_s);
	}
	if (party->op == IO_WRITE && scene->queueing.writes_at_limit && !scene->frozen) {
		suspect.extra_ns = suspect.load.work_ns * scene->seconds;
		suspect.claim = suspect.extra_ns / (scene->episode->during.flow.write_work_ns + 1);
		if (suspect.claim > SURE_CLAIM && usual_ns * SURGE_RATIO > suspect.load.work_ns)
			return suspect;
	}
	suspect.extra_ns = (suspect.load.work_ns - usual_ns) * scene->seconds;
	/* When all are busier, the one that is most so is not to blame. */
	if (suspect.load.work_ns <=
	    (scene->steady_rise > COMMON_RISE ? MODEST_RISE : SURGE_RATIO) * usual_ns)
		return (struct suspect){.party = party};
	suspect.claim = claim_of(scene, party->op, suspect.extra_ns);
	suspect.claim = hold_to_timing(scene, party, suspect);
	return suspect;
}

static int by_falling_claim(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	double first = a->claim * a->extra_ns + (a->claim >= SURE_CLAIM) * 1e15,
	       second = b->claim * b->extra_ns + (b->claim >= SURE_CLAIM) * 1e15;

	return (first < second) - (first > second);
}

/* Those with a sure claim if there are any, and otherwise those with some. */
static size_t find_suspects(const struct scene *scene, struct suspect suspects[SLICE_ENTRIES])
{
	size_t count = 0, kept = 0;

	FOR_EACH_PARTY (party, scene->parties) {
		suspects[count] = weigh(scene, party);
		count += suspects[count].claim >= LEAST_CLAIM;
	}
	qsort(suspects, count, sizeof(*suspects), by_falling_claim);
	while (kept < count && kept < STALL_CULPRITS &&
	       (suspects[kept].claim >= SURE_CLAIM) == (suspects[0].claim >= SURE_CLAIM) &&
	       suspects[kept].extra_ns >= LEAST_WEIGHT * suspects[0].extra_ns)
		kept++;
	return kept;
}

struct victim {
	uint32_t owner;
	struct harm harm;
	struct leader loser;
};

static double lost_ns_of(const struct harm *harm)
{
	return fmin(fmax(harm->time_ns - harm->usual_ns, 0), 0x1p62);
}

static int by_falling_loss(const void *left, const void *right)
{
	double a = lost_ns_of(&((const struct victim *)left)->harm),
	       b = lost_ns_of(&((const struct victim *)right)->harm);

	return (a < b) - (a > b);
}

/* Waiting behind one's own burst makes no victim. */
static size_t find_victims(const struct parties *parties, const struct suspect *suspects,
			   size_t suspect_count, struct victim victims[SLICE_ENTRIES])
{
	size_t count = 0;

	FOR_EACH_PARTY (party, parties) {
		size_t weights = WEIGHTS, at = 0;

		for (size_t i = 0; i < suspect_count; i++)
			if (suspects[i].party->owner == party->owner &&
			    ops_go_together(suspects[i].party->op, party->op))
				weights = HEAVY;
		while (at < count && victims[at].owner != party->owner)
			at++;
		if (at == count)
			victims[at] = (struct victim){.owner = party->owner};
		for (size_t weight = 0; weight < weights; weight++) {
			harm_add(&victims[at].harm, &party->during.harms[weight]);
			harm_add(&victims[at].harm, &party->waiting[weight]);
			if (party->during.losers[weight].most > victims[at].loser.most)
				victims[at].loser = party->during.losers[weight];
		}
		count += at == count && victims[at].harm.late > 0;
	}
	qsort(victims, count, sizeof(*victims), by_falling_loss);
	return count;
}

/* No one surged, but the queue was of the load's making, or the time went before the driver. */
static bool was_at_limit(const struct scene *scene, const struct harm *all)
{
	const struct queueing *queueing = &scene->queueing;

	return !scene->frozen &&
	       (queueing->writes_at_limit || all->wait_ns > MOSTLY * all->time_ns + all->usual_ns ||
		(queueing->at_cap[BOTH_WAYS] &&
		 (scene->steady_rise > COMMON_RISE || !queueing->grown)));
}

/* A failover with no freeze or failure is weak evidence, as a missed event can look like one. */
static enum stall_cause cause_of(const struct scene *scene, struct suspect *suspects, size_t *count)
{
	const struct stretch *during = &scene->episode->during;
	struct harm all = {0};

	FOR_EACH_PARTY (party, scene->parties) {
		harm_add(&all, &party->during.harms[LIGHT]);
		harm_add(&all, &party->during.harms[HEAVY]);
	}
	*count = 0;
	if (during->reset || (during->failed_over && (scene->frozen || all.failed > 0)))
		return CAUSE_RESET;
	if (all.failed > 0 && (scene->frozen || HELD_RATIO * all.failed >= all.late || !all.held))
		return CAUSE_ERRORS;
	size_t found = find_suspects(scene, suspects);
	bool sure = found && suspects[0].claim >= SURE_CLAIM;

	if (!sure && (during->failed_over || was_at_limit(scene, &all)))
		return during->failed_over ? CAUSE_RESET : CAUSE_LIMIT;
	*count = found;
	return sure    ? (enum stall_cause)suspects[0].party->op
	       : found ? CAUSE_UNCLEAR
		       : CAUSE_DEVICE;
}

static struct stall_load load_of(struct load load)
{
	return (struct stall_load){load.ios, load.bytes};
}

static void put_loads(struct stall *stall, const struct scene *scene)
{
	FOR_EACH_PARTY (party, scene->parties) {
		struct load usual = party_usual(scene->parties, party);

		stall->load[party->op].ios += party->during.load.ios / scene->seconds;
		stall->load[party->op].bytes += party->during.load.bytes / scene->seconds;
		stall->usual[party->op].ios += usual.ios;
		stall->usual[party->op].bytes += usual.bytes;
		stall->failed += (uint64_t)(party->during.harms[LIGHT].failed +
					    party->during.harms[HEAVY].failed);
	}
}

/* Their usual time beyond their service is that of the usual load. */
static struct parts parts_of(const struct harm *all, double claim)
{
	double driver_ns = all->time_ns - all->wait_ns,
	       service_ns = fmin(all->service_ns, driver_ns),
	       usual_ns = fmin(fmax(all->usual_ns, service_ns), driver_ns);

	return (struct parts){.wait_ns = all->wait_ns,
			      .service_ns = service_ns,
			      .load_ns = usual_ns - service_ns + claim * (driver_ns - usual_ns),
			      .device_ns = (1 - claim) * (driver_ns - usual_ns)};
}

struct severity cause_explain(struct stall *stall, const struct episode *episode,
			      const struct parties *parties, struct owner_source owners)
{
	struct scene scene = scene_of(episode, parties);
	struct suspect suspects[SLICE_ENTRIES];
	struct victim victims[SLICE_ENTRIES];
	struct severity severity = {0};
	struct harm all = {0};

	*stall = (struct stall){.start_ns = episode->start_ns,
				.end_ns = episode->end_ns,
				.has_gap = episode->during.has_gap,
				.frozen_ns = episode->during.frozen_ns + episode->silent_ns};
	stall->cause = cause_of(&scene, suspects, &stall->culprit_count);
	put_loads(stall, &scene);
	for (size_t i = 0; i < stall->culprit_count; i++) {
		const struct party *party = suspects[i].party;

		stall->culprits[i] = (struct stall_culprit){
			.owner = owners.find(owners.context, party->owner),
			.pid = party->during.worker.most > party->lead.worker.most
				       ? party->during.worker.pid
				       : party->lead.worker.pid,
			.op = party->op,
			.load = load_of(suspects[i].load),
			.usual = load_of(party_usual(parties, party)),
			.lead_ns = max_i64(stall->start_ns - party->lead.start_ns, 0)};
	}
	size_t count = find_victims(parties, suspects, stall->culprit_count, victims);
	for (const struct victim *victim = victims; victim < victims + count; victim++) {
		harm_add(&all, &victim->harm);
		severity.worst_ratio =
			fmax(severity.worst_ratio, victim->harm.time_ns / victim->harm.usual_ns);
		if (stall->victim_count < STALL_VICTIMS)
			stall->victims[stall->victim_count++] = (struct stall_victim){
				.owner = owners.find(owners.context, victim->owner),
				.pid = victim->loser.pid,
				.delayed = (uint64_t)victim->harm.late,
				.lost_ns = (int64_t)lost_ns_of(&victim->harm)};
	}
	stall->delayed = (uint64_t)all.late;
	stall->lost_ns = (int64_t)lost_ns_of(&all);
	stall->worst_ns = (int64_t)all.worst_ns;
	stall->parts = parts_of(&all, stall->culprit_count	    ? fmin(suspects[0].claim, 1)
				      : stall->cause == CAUSE_LIMIT ? 1
								    : 0);
	severity.sharp = all.held || stall->failed || episode->during.reset;
	severity.ratio = all.time_ns / all.usual_ns;
	return severity;
}
