/*
 * The victims' time beyond their usual is split among the parties that did more than theirs. Each
 * has a claim, from 0 to 1: how much of that time its extra work can explain. What no one claims is
 * the device's.
 */
#include "model/stall/cause.h"

#include <stdlib.h>

#define SURE_CLAIM 0.67
#define DOUBTFUL_CLAIM 0.5
#define LEAST_CLAIM 0.33

/*
 * The share of the stalled time that extra work must fill, for a whole claim. A write is priced as
 * it is acknowledged, and may cost several times that, or up to the fall of a drive whose cache is
 * full.
 */
#define FULL_SHARE 0.5
#define FULL_WRITE_SHARE 0.15
#define FULL_BUFFERED_SHARE 0.03

#define HARMLESS_NS (2 * SLICE_NS) /* a burst can seem so for no longer */
#define LIKE_WORK 0.6		   /* of its rate in the stall */
#define MODEST_RISE 4		   /* times its usual */
#define LEAST_WEIGHT 0.25	   /* of the first culprit's extra work, for a further one */

struct scene {
	const struct episode *episode;
	const struct parties *parties;
	struct queueing queueing;
	double seconds, stalled_s;
	double work;	   /* the disk's, as a share of its time */
	double held_bytes; /* in flight, times the time */
	struct steady {
		double work, usual_work, ios, usual_ios;
	} steady;      /* what all would have done, if those who surged by far had not */
	bool frozen;   /* for most of it */
	bool at_limit; /* the queue was of the load's making, even if no one surged */
};

/* The loads are each second's. */
struct suspect {
	const struct party *party;
	struct load load, usual;
	double extra_s, claim;
};

/* As a share of the disk's time, if the load took so many seconds. */
static double work_of(const struct scene *scene, const struct party *party, struct load load,
		      double seconds)
{
	return party_work_ns(scene->parties, party, load) / (seconds * NS_PER_S + 1);
}

/* Without the surge that led up to the stall. */
static struct load usual_of(const struct scene *scene, const struct party *party)
{
	return party->lead.last_ns ? party->lead.before : party_usual(scene->parties, party);
}

static double held_bytes_of(const struct party *party)
{
	const struct load *load = &party->during.load, *lead = &party->lead.load;

	return load->time_ns * (load->bytes + lead->bytes) / fmax(load->ios + lead->ios, 1);
}

/* Its share of the bytes that were in flight. */
static double queue_share(const struct scene *scene, const struct party *party)
{
	return held_bytes_of(party) / (scene->held_bytes + 1);
}

static void steady_add(struct steady *sum, const struct scene *scene, const struct party *party,
		       int sign)
{
	struct load usual = usual_of(scene, party);
	double work = work_of(scene, party, party->during.load, scene->seconds),
	       usual_work = work_of(scene, party, usual, 1);
	bool surged = work >= MODEST_RISE * usual_work;

	sum->usual_work += sign * usual_work;
	sum->usual_ios += sign * usual.ios;
	sum->work += sign * (surged ? usual_work : work);
	sum->ios += sign * (surged ? usual.ios : party->during.load.ios / scene->seconds);
}

/* Of those that are left in `part`, if they matter. A cap may count I/Os, whatever their size. */
static bool has_risen(struct steady part, const struct steady *all)
{
	return part.work > LIKE_RATE * fmax(part.usual_work, all->usual_work / MODEST_RISE) ||
	       part.ios > LIKE_RATE * fmax(part.usual_ios, all->usual_ios / MODEST_RISE);
}

static struct scene scene_of(const struct episode *episode, const struct parties *parties)
{
	const struct stretch *during = &episode->during;
	double duration_ns = (double)(episode->end_ns - episode->start_ns);
	struct scene scene = {
		.episode = episode,
		.parties = parties,
		.queueing = flow_judge(&during->flow, &episode->usual, (struct queueing){0}),
		.seconds = fmax(duration_ns, during->flow.length_ns) / NS_PER_S,
		.stalled_s = fmax(fmin((double)during->stalled_ns, duration_ns), 1) / NS_PER_S,
	};

	FOR_EACH_PARTY (party, parties) {
		scene.work += work_of(&scene, party, party->during.load, scene.seconds);
		scene.held_bytes += held_bytes_of(party);
		steady_add(&scene.steady, &scene, party, 1);
	}
	/* A load that came at its own pace, and is no greater, was no strain until the disk
	 * changed. */
	bool was_flat_out = 2 * episode->usual.closed_ns > episode->usual.lately.length_ns,
	     risen = has_risen(scene.steady, &scene.steady);
	scene.queueing.writes_at_limit &= was_flat_out && !scene.queueing.grown;
	scene.queueing.at_cap[BOTH_WAYS] &=
		!scene.queueing.flat && during->flow.busy_ns > ALWAYS * scene.stalled_s * NS_PER_S;
	scene.at_limit = scene.queueing.writes_at_limit ||
			 (scene.queueing.at_cap[BOTH_WAYS] &&
			  (risen || (was_flat_out && !scene.queueing.grown &&
				     during->flow.all.queued_ns / during->flow.length_ns >
					     SLOW_RATIO * episode->usual.lately.all.queued_ns /
						     episode->usual.lately.length_ns)));
	/* A cap may hand out its tokens in lumps, but a frozen disk does no more than it used to.
	 */
	scene.frozen = (double)(during->frozen_ns + episode->silent_ns) >=
			       MOSTLY * scene.stalled_s * NS_PER_S &&
		       !(scene.at_limit && risen && duration_ns > AFTER_NS);
	return scene;
}

/* By its size alone. Under a cap, the disk is full with less than it has shown that it can do. */
static double claim_of(const struct scene *scene, const struct party *party, double extra_s)
{
	enum io_op op = party->op;
	double share = extra_s / scene->stalled_s, claim = share / FULL_SHARE;

	if (scene->frozen)
		return op == IO_READ ? 0 : claim;
	if (scene->queueing.at_cap[BOTH_WAYS])
		claim = fmax(claim, extra_s / (MOSTLY * scene->work * scene->seconds));
	if (op != IO_WRITE)
		return claim;
	return fmax(claim,
		    fmax(share / FULL_WRITE_SHARE,
			 fmin(share / FULL_BUFFERED_SHARE,
			      (queue_share(scene, party) - LEAST_CLAIM) / (1 - LEAST_CLAIM))));
}

/*
 * A cause comes with the stall and goes with it. Only writes can do their harm later, once they
 * have filled a cache. Heavy ones that went on, or may yet, are not cleared but left in doubt.
 */
static double hold_to_timing(const struct scene *scene, struct suspect suspect, double work,
			     double lead_work)
{
	const struct episode *episode = scene->episode;
	const struct party *party = suspect.party;
	double after = work_of(scene, party, party->after, episode->after_ns / NS_PER_S),
	       usual = work_of(scene, party, suspect.usual, 1);
	bool early = party->lead.harmless_ns > HARMLESS_NS,
	     seen_after = episode->after_ns >= AFTER_NS;
	bool went_on =
		seen_after && after - usual > LIKE_WORK * ((early && lead_work > MODEST_RISE * usual
								    ? fmin(work, lead_work)
								    : work) -
							   usual);
	bool came_before = early && lead_work > LIKE_WORK * work;
	double late_ns = (double)(party->lead.start_ns - episode->start_ns);

	if (late_ns > (scene->frozen && party->op <= IO_WRITE
			       ? SLICE_NS
			       : SLICE_NS + scene->seconds * NS_PER_S / 2))
		return 0;
	if (!scene->frozen && party->op != IO_DISCARD &&
	    scene->stalled_s * NS_PER_S - (double)(party->active_ns - episode->start_ns) >
		    fmax(AFTER_NS, scene->stalled_s * NS_PER_S / 2))
		return 0;
	/* A deep queue harms others at a rate at which a backlog, sent a few at a time, does not.
	 */
	went_on &= early || scene->frozen || work < FULL_SHARE * MOSTLY ||
		   queue_share(scene, party) < FULL_SHARE;
	if (!went_on && (!came_before || (seen_after && party->op != IO_READ)))
		return suspect.claim / (seen_after && !scene->frozen ? MOSTLY : 1);
	bool heavy = LIKE_RATE * queue_share(scene, party) > 1
			     ? !scene->frozen && suspect.claim > 1
			     : suspect.extra_s > fmax(FULL_SHARE * scene->stalled_s,
						      SURGE_RATIO * scene->steady.usual_work *
							      scene->seconds);
	return party->op != IO_READ && heavy ? DOUBTFUL_CLAIM : 0;
}

/* As when a database adds a checkpoint to its log: not twice the work, but most of the queue. */
static bool deepened_its_queue(const struct scene *scene, struct suspect suspect)
{
	return !scene->frozen && !scene->at_limit && !scene->queueing.flat &&
	       scene->seconds * NS_PER_S > AFTER_NS && queue_share(scene, suspect.party) > MOSTLY &&
	       suspect.load.bytes > LIKE_RATE * suspect.usual.bytes &&
	       suspect.load.time_ns > MODEST_RISE * suspect.usual.time_ns;
}

/* The load is taken over the whole stall, so the backlog that follows a freeze is no surge. */
static struct suspect weigh(const struct scene *scene, const struct party *party)
{
	const struct surge *lead = &party->lead;
	struct suspect suspect = {.party = party, .usual = usual_of(scene, party)};
	double lead_s = (double)(lead->last_ns - lead->start_ns) / NS_PER_S,
	       seconds = scene->seconds;
	double usual = work_of(scene, party, suspect.usual, 1),
	       own = work_of(scene, party, party->during.load, seconds),
	       lead_work = work_of(scene, party, lead->load, lead_s);

	load_add(&suspect.load, party->during.load, 1 / seconds);
	if (lead->harmless_ns <= HARMLESS_NS) {
		load_add(&suspect.load, lead->load, 1 / seconds);
		/* One that comes in bursts does its harm in them, whatever it does on average. */
		if (fmax(lead_work, own) > MODEST_RISE * usual && !scene->frozen)
			seconds = scene->stalled_s;
	} else if (party->op == IO_WRITE && !scene->frozen &&
		   lead->last_ns - lead->start_ns > AFTER_NS &&
		   lead_work > fmax(own, MODEST_RISE * usual)) {
		/* A writer that the stall has slowed counts at the rate that it had. */
		suspect.load = (struct load){0};
		load_add(&suspect.load, lead->load, 1 / lead_s);
	}
	double work = work_of(scene, party, suspect.load, seconds / scene->seconds);
	/* When the others are busier too, the one that is most so is not to blame. */
	struct steady others = scene->steady;
	steady_add(&others, scene, party, -1);
	bool common = has_risen(others, &scene->steady);

	if (work > (common ? MODEST_RISE : SURGE_RATIO) * usual) {
		suspect.extra_s = (work - usual) * seconds;
		suspect.claim = claim_of(scene, party, suspect.extra_s);
		suspect.claim = hold_to_timing(scene, suspect, work, lead_work);
	} else if (!common && deepened_its_queue(scene, suspect)) {
		suspect.extra_s = fmax(work - usual, 0) * seconds;
		suspect.claim = DOUBTFUL_CLAIM;
		suspect.claim =
			fmax(hold_to_timing(scene, suspect, work, lead_work), DOUBTFUL_CLAIM);
	} else if (party->op == IO_WRITE && scene->queueing.writes_at_limit && !scene->frozen &&
		   own > MOSTLY * scene->work) {
		suspect.claim = 1;
	}
	return suspect;
}

static int by_falling_claim(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	double first = a->claim * a->extra_s + (a->claim >= SURE_CLAIM) * 1e9,
	       second = b->claim * b->extra_s + (b->claim >= SURE_CLAIM) * 1e9;

	return (first < second) - (first > second);
}

/* Those with a sure claim if there are any, and otherwise those with some. */
static size_t find_suspects(const struct scene *scene, struct suspect suspects[SLICE_ENTRIES])
{
	size_t count = 0, kept = 0;

	FOR_EACH_PARTY (party, scene->parties) {
		suspects[count] = weigh(scene, party);
		if (suspects[count].claim > 0)
			FOR_EACH_PARTY (other, scene->parties)
				if (other != party && other->owner == party->owner &&
				    ops_go_together(other->op, party->op))
					suspects[count].claim += weigh(scene, other).claim;
		suspects[count].claim = fmin(suspects[count].claim, 1);
		count += suspects[count].claim >= LEAST_CLAIM;
	}
	qsort(suspects, count, sizeof(*suspects), by_falling_claim);
	while (kept < count && kept < STALL_CULPRITS &&
	       (suspects[kept].claim >= SURE_CLAIM) == (suspects[0].claim >= SURE_CLAIM) &&
	       suspects[kept].extra_s >= LEAST_WEIGHT * suspects[0].extra_s)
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
	bool at_limit = !scene->frozen &&
			(scene->at_limit || all.wait_ns > MOSTLY * all.time_ns + all.usual_ns);

	if (!sure && (during->failed_over || at_limit))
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
			.usual = load_of(suspects[i].usual),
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
	stall->parts = parts_of(&all, stall->culprit_count	    ? suspects[0].claim
				      : stall->cause == CAUSE_LIMIT ? 1
								    : 0);
	severity.sharp = all.held || stall->failed || episode->during.reset;
	severity.ratio = all.time_ns / all.usual_ns;
	return severity;
}
