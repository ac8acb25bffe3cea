#include "model/stall/parties.h"

#define KNOWN_IOS 8	 /* with fewer, a party's usual time is that of all who do its op */
#define HEAVY_SHARE 0.25 /* of the most that one of the owner's processes has in flight */
#define SURGE_GAP_NS (250 * NS_PER_MS)

void load_add(struct load *sum, struct load more, double weight)
{
	sum->ios += weight * more.ios;
	sum->bytes += weight * more.bytes;
	sum->sequential += weight * more.sequential;
	sum->flushed_ns += weight * more.flushed_ns;
	sum->ended += weight * more.ended;
	sum->time_ns += weight * more.time_ns;
}

void harm_add(struct harm *sum, const struct harm *more)
{
	sum->ended += more->ended;
	sum->late += more->late;
	sum->failed += more->failed;
	sum->time_ns += more->time_ns;
	sum->wait_ns += more->wait_ns;
	sum->usual_ns += more->usual_ns;
	sum->service_ns += more->service_ns;
	sum->worst_ns = fmax(sum->worst_ns, more->worst_ns);
	sum->held |= more->held;
}

static void challenge(struct leader *leader, struct leader other)
{
	if (other.pid && other.most > leader->most)
		*leader = other;
}

void tally_add(struct tally *sum, const struct tally *more)
{
	load_add(&sum->load, more->load, 1);
	challenge(&sum->worker, more->worker);
	for (size_t i = 0; i < WEIGHTS; i++) {
		harm_add(&sum->harms[i], &more->harms[i]);
		challenge(&sum->losers[i], more->losers[i]);
	}
}

double party_work_ns(const struct parties *parties, const struct party *party, struct load load)
{
	const struct rates *rates = &parties->rates;
	enum io_kind one = kind_of_io(&(struct io){.op = party->op}),
		     other = kind_of_io(&(struct io){.op = party->op, .order = IO_SEQUENTIAL});
	double share = load.ios > 0 ? load.sequential / load.ios : 0;

	return load.flushed_ns +
	       fmax(load.ios * ((1 - share) * rates->io_ns[one] + share * rates->io_ns[other]),
		    load.bytes *
			    ((1 - share) * rates->byte_ns[one] + share * rates->byte_ns[other]));
}

struct load party_usual(const struct parties *parties, const struct party *party)
{
	struct load usual = {0};

	if (parties->usual_s > 0)
		load_add(&usual, party->usual, 1 / parties->usual_s);
	return usual;
}

static double importance_of(const struct party *party)
{
	if (party->now.load.ios + party->now.load.ended + party->waiting[HEAVY].late > 0)
		return INFINITY;
	return party->usual.time_ns + party->surge.load.time_ns + party->during.load.time_ns +
	       party->since.load.time_ns;
}

/* There is room for a whole slice, so some party that is not in this one can always go. */
static struct party *place_for(struct parties *parties, uint32_t owner, enum io_op op)
{
	struct party *place = parties->each;

	FOR_EACH_PARTY (party, parties)
		if (party->owner == owner && party->op == op)
			return party;
	if (parties->count < COUNT_OF(parties->each))
		place += parties->count++;
	else
		FOR_EACH_PARTY (party, parties)
			place = importance_of(party) < importance_of(place) ? party : place;
	*place = (struct party){.owner = owner, .op = op};
	return place;
}

static double usual_time_ns(const struct parties *parties, const struct party *party)
{
	struct load usual = party->usual;

	if (usual.ended < KNOWN_IOS)
		FOR_EACH_PARTY (other, parties)
			load_add(&usual, other->usual, other->op == party->op);
	return usual.ended > 0 ? usual.time_ns / usual.ended : 0;
}

static bool is_heavy(const struct slice *slice, const struct slice_entry *entry)
{
	double own_ns = 0, most_ns = 0;

	FOR_EACH_ENTRY (other, slice) {
		if (other->owner != entry->owner || !ops_go_together(other->op, entry->op) ||
		    !other->pid)
			continue;
		most_ns = fmax(most_ns, (double)other->time_ns + other->waited_ns);
		own_ns += other->pid == entry->pid ? (double)other->time_ns + other->waited_ns : 0;
	}
	return !entry->pid || own_ns >= HEAVY_SHARE * most_ns;
}

static void cover(struct delay *delay, int64_t first_ns, int64_t last_ns, int64_t stalled_ns)
{
	if (!delay->stalled_ns || first_ns < delay->first_ns)
		delay->first_ns = first_ns;
	delay->last_ns = max_i64(delay->last_ns, last_ns);
	delay->stalled_ns = max_i64(delay->stalled_ns, max_i64(stalled_ns, 1));
}

static void take_harm(const struct parties *parties, struct party *party, const struct slice *slice,
		      const struct slice_entry *entry, int64_t limit_ns, struct delay *delay)
{
	size_t weight = is_heavy(slice, entry);
	double ended = entry->ended,
	       usual_ns = fmax(fmax(usual_time_ns(parties, party),
				    weight == HEAVY ? party->surge.queue_ns : 0),
			       (double)entry->service_ns / fmax(ended, 1));
	double held_ns = fmax((double)limit_ns, HELD_RATIO * usual_ns);
	bool held = (double)entry->worst_ns >= held_ns;

	if (entry->late &&
	    (held || entry->failed || (double)entry->time_ns > ended * slow_beyond_ns(usual_ns))) {
		/* Where most were late, they stand for the time between them too. */
		int64_t stalled_ns = 2 * entry->late > entry->ended
					     ? max_i64(entry->last_late_ns - entry->first_late_ns,
						       slice->end_ns - slice->start_ns)
					     : min_i64(entry->last_late_ns - entry->first_late_ns,
						       entry->lost_ns);

		harm_add(&party->now.harms[weight],
			 &(struct harm){.ended = ended,
					.late = entry->late,
					.failed = entry->failed,
					.time_ns = (double)entry->time_ns,
					.wait_ns = (double)entry->wait_ns,
					.usual_ns = ended * usual_ns,
					.service_ns = (double)entry->service_ns,
					.worst_ns = (double)entry->worst_ns,
					.held = held});
		challenge(&party->now.losers[weight],
			  (struct leader){entry->pid, (double)entry->lost_ns + 1});
		cover(delay, entry->first_late_ns, entry->last_late_ns, stalled_ns);
		delay->sharp |= held || entry->failed;
	}
	if (entry->waiting && (double)entry->longest_ns >= held_ns) {
		harm_add(&party->waiting[weight],
			 &(struct harm){.ended = entry->waiting,
					.late = entry->waiting,
					.time_ns = entry->waited_ns,
					.worst_ns = (double)entry->longest_ns,
					.held = true});
		challenge(&party->now.losers[weight],
			  (struct leader){entry->pid, entry->waited_ns});
		cover(delay, slice->end_ns - entry->longest_ns, slice->end_ns, entry->longest_ns);
		delay->sharp = true;
	}
}

struct delay parties_take(struct parties *parties, const struct slice *slice, int64_t limit_ns)
{
	struct delay delay = {0};

	parties->rates = slice->rates;
	FOR_EACH_PARTY (party, parties) {
		party->now = (struct tally){0};
		party->waiting[LIGHT] = party->waiting[HEAVY] = (struct harm){0};
	}
	FOR_EACH_ENTRY (entry, slice) {
		struct party *party = place_for(parties, entry->owner, entry->op);
		struct load load = {.ios = entry->issued,
				    .sequential = entry->sequential,
				    .bytes = (double)entry->bytes,
				    .flushed_ns = entry->flushed_ns,
				    .ended = entry->ended,
				    .time_ns = (double)entry->time_ns};

		load_add(&party->now.load, load, 1);
		party->seen_ns = slice->end_ns;
		challenge(&party->now.worker,
			  (struct leader){entry->pid, party_work_ns(parties, party, load)});
		if (entry->late || entry->waiting)
			take_harm(parties, party, slice, entry, limit_ns, &delay);
	}
	/* What waits for a reset is parked where the probes may not see it. */
	if (slice->resetting && !slice->class_count) {
		cover(&delay, slice->start_ns, slice->end_ns, slice->end_ns - slice->start_ns);
		delay.sharp = true;
	}
	return delay;
}

static bool others_ended_io(const struct parties *parties, const struct party *party)
{
	FOR_EACH_PARTY (other, parties)
		if (other->owner != party->owner && other->now.load.ended > 0)
			return true;
	return false;
}

void parties_follow_surges(struct parties *parties, const struct slice *slice, bool stalled)
{
	FOR_EACH_PARTY (party, parties) {
		struct surge *surge = &party->surge;
		struct load usual = party_usual(parties, party);

		if (party_work_ns(parties, party, party->now.load) >
		    SURGE_RATIO * party_work_ns(parties, party, usual) * slice_seconds(slice)) {
			if (!surge->last_ns)
				*surge = (struct surge){.start_ns = slice->start_ns,
							.before = usual};
			surge->last_ns = slice->end_ns;
		}
		if (!surge->last_ns)
			continue;
		load_add(&surge->load, party->now.load, 1);
		challenge(&surge->worker, party->now.worker);
		if (!stalled && others_ended_io(parties, party))
			surge->harmless_ns += slice->end_ns - slice->start_ns;
		/* While the disk ends nothing, no one can show that it has stopped. */
		if (slice->end_ns - surge->last_ns > SURGE_GAP_NS && !stalled &&
		    (slice->class_count || slice->flow.busy_ns < slice->flow.length_ns))
			*surge = (struct surge){0};
	}
}

void parties_learn(struct parties *parties, double seconds)
{
	double faded = fmin(seconds / USUAL_S, 1);

	parties->usual_s += seconds - faded * parties->usual_s;
	FOR_EACH_PARTY (party, parties) {
		/* Left to fade, a sum would turn denormal, which is slow on some CPUs. */
		load_add(&party->usual, party->usual, party->usual.ios > 1e-6 ? -faded : -1);
		load_add(&party->usual, party->since.load, 1);
		party->since = (struct tally){0};
	}
}
