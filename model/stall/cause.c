#include "model/stall/cause.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_WORK 1e6	    /* a second, above its usual: about 50 small I/Os, or a flush */
#define LEAST_SHARE 0.1	    /* of the disk's usual work, for flushes and discards */
#define LEAST_CROWDING 0.33 /* of the others' work, for reads and writes */
#define MODEST_RISE 4	    /* times its usual */
#define COMMON_RISE 1.15
#define LEAST_BUSY 0.3	  /* of the stall, with a flush or discard of its own in flight */
#define LEAST_WEIGHT 0.25 /* of the first culprit's, for a further one */
#define BEYOND_HARMLESS_RATE 1.5
#define BEYOND_HARMLESS_WORK 3
#define CLEAR_CALM_NS (400 * NS_PER_MS) /* two slices */
#define LONGEST_CALM_NS (3 * NS_PER_S)
#define LATEST_START_NS (1500 * NS_PER_MS)
#define AS_MUCH_AS_USUAL 0.8
#define MOSTLY 0.7
#define MOST_HELD_BACK 0.9

struct scene {
	const struct episode *episode;
	const struct parties *parties;
	int64_t duration_ns;
	double usual_work; /* the disk's, each second */
	double work;	   /* likewise, in the stall */
	bool frozen;	   /* for most of it */
};

struct suspect {
	const struct party *party;
	struct stall_load load;
	double weight;
};

static double seconds_of(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

/* In an owner that surged, the processes that did not are victims like any other. */
static bool is_steady_process(const struct scene *scene, const struct party *process)
{
	return work_of(process->op,
		       each_second(process->during.issued, scene->episode->during.length_ns)) <=
	       SURGE_FACTOR * work_of(process->op, process->usual);
}

static bool belongs_to(const struct party *process, const struct party *party)
{
	return process->owner == party->owner && process->op == party->op;
}

static bool delayed_others(const struct scene *scene, const struct party *party)
{
	const struct io *stuck = &scene->episode->stuck;

	FOR_EACH_PARTY (other, &scene->parties->owners)
		if (other != party && other->during.late)
			return true;
	FOR_EACH_PARTY (process, &scene->parties->processes)
		if (process->during.late && is_steady_process(scene, process))
			return true;
	return stuck->latency_ns && (stuck->owner != party->owner || stuck->op != party->op);
}

enum sequel { NOT_SEEN, STOPPED, WENT_ON_HARMLESSLY };

/* What became of the surge once the others' I/O was quick again. */
static enum sequel sequel_of(const struct scene *scene, const struct party *party, double rate)
{
	int64_t since_ns = scene->episode->since.length_ns;
	struct tally others = {0};

	if (party->encore_ns >= CLEAR_CALM_NS &&
	    work_of(party->op, each_second(party->encore, party->encore_ns)) >= MOSTLY * rate)
		return WENT_ON_HARMLESSLY;
	FOR_EACH_PARTY (other, &scene->parties->owners)
		if (other != party)
			tally_add(&others, &other->since);
	if (since_ns < NS_PER_S || others.time_ns >= 3 * others.usual_ns / 2)
		return NOT_SEEN;
	return work_of(party->op, each_second(party->since.issued, since_ns)) >
			       (rate + work_of(party->op, party->suspect.usual)) / 2
		       ? WENT_ON_HARMLESSLY
		       : STOPPED;
}

/* A surge must come with the stall and go with it. */
static bool is_timely(const struct scene *scene, const struct party *party, double rate)
{
	const struct episode *episode = scene->episode;
	int64_t delay_ns = party->suspect.start_ns - episode->start_ns;
	enum sequel sequel = sequel_of(scene, party, rate);
	/* Blips that came just before it can have made the stall start early. */
	bool joined_late = delay_ns > LATEST_START_NS && delay_ns > scene->duration_ns / 3 &&
			   (double)party->overlap_ns < MOSTLY * (double)episode->during.stalled_ns;

	if (2 * party->overlap_ns < episode->during.stalled_ns || sequel == WENT_ON_HARMLESSLY ||
	    joined_late)
		return false;
	if (party->suspect.last_issue_ns < episode->start_ns - LONGEST_CALM_NS)
		return false;
	/* Writes can do their harm later, when they have filled a cache. */
	return party->suspect.calm_ns <= LONGEST_CALM_NS ||
	       (party->op == IO_WRITE && sequel == STOPPED && !scene->frozen);
}

/*
 * Reads or writes that harm others at once do so by taking a good part of the disk. Those that did
 * no harm at first, or that came before a freeze, can only have filled a cache or used up a credit,
 * and so must have at least doubled its load.
 */
static bool crowds_others(const struct scene *scene, const struct party *party, double excess)
{
	const struct surge *surge = &party->suspect;
	int64_t lead_ns = scene->episode->first_slice_ns - surge->start_ns;
	double own = work_of(party->op,
			     each_second(party->during.issued, scene->episode->during.length_ns));

	if (!scene->frozen && surge->calm_ns < CLEAR_CALM_NS)
		return excess >= LEAST_CROWDING * fmin(scene->usual_work, scene->work - own);
	if (lead_ns > 0)
		excess = fmax(excess, work_of(party->op, each_second(party->lead, lead_ns)) -
					      work_of(party->op, surge->usual));
	return excess >= scene->usual_work;
}

/* Whether the disk's regular readers and writers, apart from that one, sent more than usual. */
static bool load_rose_widely(const struct scene *scene, const struct party *apart_from)
{
	double ios = 0, usual = 0;

	FOR_EACH_PARTY (party, &scene->parties->owners) {
		if (party == apart_from || party->op > IO_WRITE)
			continue;
		double rate =
			each_second(party->during.issued, scene->episode->during.length_ns).ios;

		ios += rate < MODEST_RISE * party->usual.ios ? rate : party->usual.ios;
		usual += party->usual.ios;
	}
	return ios > COMMON_RISE * usual;
}

/* A few flushes or discards can hold up a drive, but a few reads or writes cannot. */
static bool is_heavy(const struct scene *scene, const struct party *party, double excess)
{
	bool in_flight = party->during.issued.ios + party->lead.ios > (double)party->during.ended;

	if (excess < LEAST_WORK || (party->op == IO_READ && scene->frozen))
		return false;
	if (party->op <= IO_WRITE)
		return crowds_others(scene, party, excess);
	return in_flight || excess >= LEAST_SHARE * scene->usual_work ||
	       (double)party->during.time_ns >=
		       LEAST_BUSY * (double)scene->episode->during.stalled_ns;
}

/*
 * The load is taken over the whole stall, so that the backlog which a steady neighbour sends after
 * a freeze is no surge. The weight is the time that the excess spent on the disk.
 */
static struct suspect weigh(const struct scene *scene, const struct party *party)
{
	const struct episode *episode = scene->episode;
	const struct surge *surge = &party->suspect;
	struct stall_load issued = party->during.issued;
	int64_t from_ns = episode->start_ns < episode->first_slice_ns ? episode->start_ns
								      : episode->first_slice_ns;

	if (!surge->active)
		return (struct suspect){0};
	if (surge->start_ns < episode->first_slice_ns) {
		issued.ios += party->lead.ios;
		issued.bytes += party->lead.bytes;
		from_ns = surge->start_ns < from_ns ? surge->start_ns : from_ns;
	}
	struct stall_load load =
		each_second(issued, episode->first_slice_ns + episode->during.length_ns - from_ns);
	double rate = work_of(party->op, load), usual = work_of(party->op, surge->usual);
	bool unusual = rate > SURGE_FACTOR * usual &&
		       (rate > BEYOND_HARMLESS_RATE * party->harmless_rate ||
			work_of(party->op, issued) > BEYOND_HARMLESS_WORK * party->harmless_work);

	/* When all are busier, the one that is most so is not to blame. */
	if (rate < MODEST_RISE * usual && load_rose_widely(scene, party))
		return (struct suspect){0};
	if (!unusual || !is_heavy(scene, party, rate - usual) || !is_timely(scene, party, rate) ||
	    !delayed_others(scene, party))
		return (struct suspect){0};
	return (struct suspect){party, load,
				(double)(party->during.time_ns + 1) * (1 - usual / rate)};
}

static int by_falling_weight(const void *a, const void *b)
{
	const struct suspect *first = a, *second = b;

	return (first->weight < second->weight) - (first->weight > second->weight);
}

static size_t find_culprits(const struct scene *scene, struct suspect suspects[PARTIES_MOST])
{
	size_t count = 0, kept = 0;

	FOR_EACH_PARTY (party, &scene->parties->owners) {
		suspects[count] = weigh(scene, party);
		count += suspects[count].party != NULL;
	}
	qsort(suspects, count, sizeof(*suspects), by_falling_weight);
	while (kept < count && kept < STALL_CULPRITS &&
	       suspects[kept].weight >= LEAST_WEIGHT * suspects[0].weight)
		kept++;
	return kept;
}

static uint32_t busiest_process(const struct scene *scene, const struct party *party)
{
	double seconds = seconds_of(scene->episode->during.length_ns), most = -INFINITY;
	uint32_t pid = 0;

	FOR_EACH_PARTY (process, &scene->parties->processes) {
		double excess = work_of(process->op, process->during.issued) -
				work_of(process->op, process->usual) * seconds;

		if (belongs_to(process, party) && process->pid && excess > most &&
		    (process->during.ended || process->during.issued.ios > 0)) {
			most = excess;
			pid = process->pid;
		}
	}
	return pid;
}

struct victims {
	size_t count;
	struct victim {
		uint32_t owner, pid;
		int64_t pid_lost_ns;
		struct tally tally;
	} victims[2 * PARTIES_MOST + SLICE_WAITERS];
};

static struct victim *victim_for(struct victims *all, uint32_t owner)
{
	for (size_t i = 0; i < all->count; i++)
		if (all->victims[i].owner == owner)
			return &all->victims[i];
	all->victims[all->count] = (struct victim){owner, .pid_lost_ns = -1};
	return &all->victims[all->count++];
}

static void note_process(struct victim *victim, uint32_t pid, int64_t lost_ns)
{
	if (pid && lost_ns > victim->pid_lost_ns) {
		victim->pid = pid;
		victim->pid_lost_ns = lost_ns;
	}
}

static bool is_blamed(const struct party *party, const struct suspect *culprits, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (belongs_to(party, culprits[i].party))
			return true;
	return false;
}

static int by_falling_loss(const void *a, const void *b)
{
	const struct tally *first = &((const struct victim *)a)->tally,
			   *second = &((const struct victim *)b)->tally;

	return (first->lost_ns < second->lost_ns) - (first->lost_ns > second->lost_ns);
}

static void add_waiter(struct victims *all, struct slice_waiter waiter)
{
	struct victim *victim = victim_for(all, waiter.owner);

	tally_add(&victim->tally, &(struct tally){.late = waiter.ios,
						  .lost_ns = waiter.lost_ns,
						  .worst_ns = waiter.worst_ns});
	note_process(victim, waiter.pid, waiter.lost_ns);
}

/* The I/O that has not ended is in no party's tally yet. */
static void add_waiters(struct victims *all, const struct scene *scene,
			const struct suspect *culprits, size_t count)
{
	const struct slice_waiters *waiters = &scene->episode->waiters;
	const struct io *stuck = &scene->episode->stuck;

	if (!waiters->count)
		add_waiter(all, (struct slice_waiter){stuck->owner, stuck->pid, stuck->op, 1,
						      io_time_ns(stuck), io_time_ns(stuck)});
	for (size_t i = 0; i < waiters->count; i++) {
		struct slice_waiter waiter = waiters->each[i];
		const struct party *process =
			party_find(&scene->parties->processes, waiter.owner, waiter.pid, waiter.op);

		if (!process || !is_blamed(process, culprits, count) ||
		    is_steady_process(scene, process))
			add_waiter(all, waiter);
	}
}

static void find_victims(struct victims *all, const struct scene *scene,
			 const struct suspect *culprits, size_t count)
{
	FOR_EACH_PARTY (party, &scene->parties->owners)
		if (party->during.late && !is_blamed(party, culprits, count))
			tally_add(&victim_for(all, party->owner)->tally, &party->during);
	FOR_EACH_PARTY (process, &scene->parties->processes) {
		bool blamed = is_blamed(process, culprits, count);

		if (!process->during.late || (blamed && !is_steady_process(scene, process)))
			continue;
		struct victim *victim = victim_for(all, process->owner);
		note_process(victim, process->pid, process->during.lost_ns);
		if (blamed)
			tally_add(&victim->tally, &process->during);
	}
	if (scene->episode->stuck.latency_ns)
		add_waiters(all, scene, culprits, count);
	qsort(all->victims, all->count, sizeof(all->victims[0]), by_falling_loss);
}

/*
 * Throughput stood above its usual for as long as the stall lasted, and no longer. Either it was
 * level, or it was the regular users who sent more, which a slow disk does not make them do.
 */
static bool met_a_cap(const struct scene *scene)
{
	const struct stretch *during = &scene->episode->during, *since = &scene->episode->since;
	int64_t raised_ns = load_rose_widely(scene, NULL) ? during->heavy_ns : during->level_ns;

	return 3 * raised_ns >= 2 * during->length_ns &&
	       (since->length_ns < NS_PER_S || 2 * since->heavy_ns < since->length_ns);
}

/*
 * Or else the disk served as well as ever what had queued for it. Where one I/O waited for most of
 * the stall, the queue and the throughput are only the backlog of a pause.
 */
static bool was_at_limit(const struct scene *scene, const struct tally *all)
{
	const struct episode *episode = scene->episode;
	const struct stretch *during = &episode->during;

	return !scene->frozen && all->late && 2 * all->worst_ns < scene->duration_ns &&
	       (met_a_cap(scene) ||
		(double)during->held_back >= MOST_HELD_BACK * (double)all->late ||
		(work_of(IO_READ, each_second(during->moved, during->length_ns)) >=
			 AS_MUCH_AS_USUAL * work_of(IO_READ, episode->usual.moved) &&
		 during->least_late_ahead > 2 * episode->usual.ahead + 2));
}

static void name_parties(struct stall *stall, const struct scene *scene,
			 const struct suspect *culprits, struct owner_source owners)
{
	struct victims all = {0};

	for (size_t i = 0; i < stall->culprit_count; i++) {
		const struct party *party = culprits[i].party;
		int64_t lead_ns = stall->start_ns - party->suspect.start_ns;

		stall->culprits[i] = (struct stall_culprit){
			owners.find(owners.context, party->owner),
			busiest_process(scene, party),
			party->op,
			culprits[i].load,
			party->suspect.usual,
			lead_ns > 0 ? lead_ns : 0,
		};
	}
	find_victims(&all, scene, culprits, stall->culprit_count);
	for (const struct victim *victim = all.victims; victim < all.victims + all.count;
	     victim++) {
		stall->delayed += victim->tally.late;
		stall->lost_ns += victim->tally.lost_ns;
		if (victim->tally.worst_ns > stall->worst_ns)
			stall->worst_ns = victim->tally.worst_ns;
		if (stall->victim_count < STALL_VICTIMS && victim->tally.late)
			stall->victims[stall->victim_count++] = (struct stall_victim){
				owners.find(owners.context, victim->owner), victim->pid,
				victim->tally.late, victim->tally.lost_ns};
	}
}

/* The slices at either end of a freeze are not silent, and a short one may have no other. */
static bool was_frozen(const struct stretch *during, const struct tally *all, int64_t duration_ns)
{
	double most_ns = MOSTLY * (double)duration_ns;

	return during->frozen_ns
		       ? (double)(during->frozen_ns + 2 * SLICE_NS) >= most_ns
		       : (double)all->worst_ns >= most_ns && duration_ns > during->length_ns;
}

/* A failover with no freeze and no failure is weak evidence, as a missed event can look like one.
 */
static enum stall_cause cause_of(const struct scene *scene, const struct tally *all,
				 struct suspect culprits[PARTIES_MOST], size_t *culprit_count)
{
	const struct stretch *during = &scene->episode->during;

	if (during->reset || (during->failed_over && (scene->frozen || all->failed)))
		return CAUSE_RESET;
	if (all->failed && (scene->frozen || 10 * all->failed >= all->late))
		return CAUSE_ERRORS;
	*culprit_count = find_culprits(scene, culprits);
	if (*culprit_count)
		return (enum stall_cause)culprits[0].party->op;
	if (during->failed_over)
		return CAUSE_RESET;
	return was_at_limit(scene, all) ? CAUSE_LIMIT : CAUSE_DEVICE;
}

void cause_explain(struct stall *stall, const struct episode *episode,
		   const struct parties *parties, struct owner_source owners)
{
	const struct stretch *during = &episode->during;
	struct scene scene = {episode, parties, episode->end_ns - episode->start_ns};
	struct suspect culprits[PARTIES_MOST];
	struct tally all = {0};

	*stall = (struct stall){episode->start_ns, episode->end_ns, .has_gap = during->has_gap,
				.frozen_ns = during->frozen_ns};
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		stall->load[op] =
			each_second(during->ops[op].issued, scene.duration_ns > during->length_ns
								    ? scene.duration_ns
								    : during->length_ns);
		stall->usual[op] = episode->usual.load[op];
		scene.usual_work += work_of(op, stall->usual[op]);
		scene.work += work_of(op, each_second(during->ops[op].issued, during->length_ns));
		tally_add(&all, &during->ops[op]);
	}
	stall->failed = all.failed;
	scene.frozen = was_frozen(during, &all, scene.duration_ns);
	stall->cause = cause_of(&scene, &all, culprits, &stall->culprit_count);
	name_parties(stall, &scene, culprits, owners);
}
