#include "model/stall/parties.h"

#include <math.h>

#define SURGE_GAP_NS (1500 * NS_PER_MS)
#define STEP_FACTOR 3 /* a surge that grows so much at once is a new one */
#define UNHARMED_SLOWDOWN 1.5
#define HARMLESS_MEMORY_S 3600
#define SLOWDOWN_SLICES 2400

void tally_add(struct tally *sum, const struct tally *more)
{
	sum->issued.ios += more->issued.ios;
	sum->issued.bytes += more->issued.bytes;
	sum->ended += more->ended;
	sum->failed += more->failed;
	sum->late += more->late;
	sum->time_ns += more->time_ns;
	sum->usual_ns += more->usual_ns;
	sum->lost_ns += more->lost_ns;
	if (more->worst_ns > sum->worst_ns)
		sum->worst_ns = more->worst_ns;
}

double work_of(enum io_op op, struct stall_load load)
{
	static const double an_io[] = {[IO_READ] = 16384,
				       [IO_WRITE] = 16384,
				       [IO_FLUSH] = 1 << 20,
				       [IO_DISCARD] = 1 << 18};

	return load.ios * an_io[op] + (op == IO_DISCARD ? load.bytes / 16 : load.bytes);
}

const struct party *party_find(const struct party_table *table, uint32_t owner, uint32_t pid,
			       enum io_op op)
{
	FOR_EACH_PARTY (party, table)
		if (party->owner == owner && party->pid == pid && party->op == op)
			return party;
	return NULL;
}

bool party_is_surging(const struct party *party, double seconds)
{
	return work_of(party->op, party->now.issued) >
	       SURGE_FACTOR * work_of(party->op, party->usual) * seconds;
}

static bool is_present(const struct party *party)
{
	return party->now.issued.ios > 0 || party->now.ended;
}

/* A second of lost time weighs like a gigabyte, so that a light victim keeps its place. */
static double weight_of(const struct party *party)
{
	return work_of(party->op, party->usual) + work_of(party->op, party->during.issued) +
	       work_of(party->op, party->since.issued) + work_of(party->op, party->surge.issued) +
	       (double)(party->during.lost_ns + party->since.lost_ns);
}

/* A table has room for a whole slice, so some party that is not in this one can always go. */
static struct party *place_for(struct party_table *table, uint32_t owner, uint32_t pid,
			       enum io_op op)
{
	const struct party *found = party_find(table, owner, pid, op);
	struct party *place = table->parties + (found ? found - table->parties : 0);
	double least = INFINITY;

	if (found)
		return place;
	if (table->count < PARTIES_MOST) {
		place += table->count++;
	} else {
		FOR_EACH_PARTY (party, table) {
			if (!is_present(party) && weight_of(party) < least) {
				least = weight_of(party);
				place = party;
			}
		}
	}
	*place = (struct party){owner, pid, op};
	return place;
}

static void take_entries(struct party_table *table, const struct slice *slice, bool by_process)
{
	FOR_EACH_PARTY (party, table) {
		party->now = (struct tally){0};
		party->late_ns = 0;
	}
	for (const struct slice_entry *entry = slice->entries;
	     entry < slice->entries + slice->count; entry++) {
		struct party *party =
			place_for(table, entry->owner, by_process ? entry->pid : 0, entry->op);

		tally_add(&party->now, &(struct tally){{entry->issued, (double)entry->bytes},
						       entry->ended,
						       entry->failed,
						       entry->late,
						       entry->time_ns,
						       entry->usual_ns,
						       entry->lost_ns,
						       entry->worst_ns});
		if (entry->late_ns > party->late_ns)
			party->late_ns = entry->late_ns;
	}
}

void parties_take(struct parties *parties, const struct slice *slice)
{
	take_entries(&parties->owners, slice, false);
	take_entries(&parties->processes, slice, true);
}

static void end_surge(struct party *party)
{
	const struct surge *surge = &party->surge;
	double work = work_of(party->op, surge->issued),
	       seconds = fmax((double)(surge->last_ns - surge->start_ns) / NS_PER_S, 1);

	if (!surge->stalled) {
		party->harmless_rate = fmax(party->harmless_rate, work / seconds);
		party->harmless_work = fmax(party->harmless_work, work);
	}
	party->surge = (struct surge){0};
}

static bool others_were_unharmed(const struct party_table *owners, uint32_t owner)
{
	double time_ns = 0, usual_ns = 0;

	FOR_EACH_PARTY (other, owners) {
		if (other->owner != owner) {
			time_ns += (double)other->now.time_ns;
			usual_ns += (double)other->now.usual_ns * fmax(other->slowdown, 1);
		}
	}
	return time_ns < UNHARMED_SLOWDOWN * usual_ns;
}

/*
 * One that cannot issue, or whose one long command has yet to end, has not stopped. Nor has a
 * writer that the stall has slowed, as when it has filled the drive's cache.
 */
static bool is_held_up(const struct party *party, struct slice_outcome outcome)
{
	bool waiting = party->op >= IO_FLUSH ? party->surge.issued.ios > (double)party->surge.ended
					     : party->op == IO_WRITE && party->now.late;

	return outcome.frozen || (outcome.stalled && waiting);
}

static void note_calm(struct party *party, bool surging, int64_t length_ns)
{
	party->surge.calm_ns += length_ns;
	if (!surging)
		return;
	party->encore.ios += party->now.issued.ios;
	party->encore.bytes += party->now.issued.bytes;
	party->encore_ns += length_ns;
}

void parties_follow_surges(struct parties *parties, const struct slice *slice,
			   struct slice_outcome outcome)
{
	int64_t now_ns = slice->end.now_ns, length_ns = now_ns - slice->start_ns;

	FOR_EACH_PARTY (party, &parties->owners) {
		struct surge *surge = &party->surge;
		double work = work_of(party->op, party->now.issued);
		bool surging = party_is_surging(party, (double)length_ns / NS_PER_S);

		if (surge->active && !surge->stalled && work > STEP_FACTOR * surge->peak &&
		    slice->start_ns - surge->start_ns >= NS_PER_S)
			end_surge(party);
		if (surging && !surge->active)
			*surge = (struct surge){true, .start_ns = slice->start_ns,
						.usual = party->usual};
		if (!surge->active)
			continue;
		surge->issued.ios += party->now.issued.ios;
		surge->issued.bytes += party->now.issued.bytes;
		surge->ended += party->now.ended;
		if (party->now.issued.ios > 0)
			surge->last_issue_ns = now_ns;
		/* The disk is doing well without it, so what seems in flight had its end missed. */
		if (!is_present(party) && !outcome.stalled && slice->moved)
			surge->ended = (uint64_t)surge->issued.ios;
		surge->peak = fmax(surge->peak, work);
		surge->stalled |= outcome.in_stall;
		if (surging || is_held_up(party, outcome))
			surge->last_ns = now_ns;
		if (!outcome.stalled && others_were_unharmed(&parties->owners, party->owner))
			note_calm(party, surging, length_ns);
		if (now_ns - surge->last_ns > SURGE_GAP_NS)
			end_surge(party);
	}
}

static void learn(struct party_table *table, double seconds, double share, bool stalled)
{
	double kept = exp(-seconds / HARMLESS_MEMORY_S);

	FOR_EACH_PARTY (party, table) {
		party->usual.ios += (party->now.issued.ios / seconds - party->usual.ios) * share;
		party->usual.bytes +=
			(party->now.issued.bytes / seconds - party->usual.bytes) * share;
		party->harmless_rate *= kept;
		party->harmless_work *= kept;
		if (stalled || party->now.usual_ns == 0)
			continue;
		party->slices = fmin(party->slices + 1, SLOWDOWN_SLICES);
		party->slowdown += ((double)party->now.time_ns / (double)party->now.usual_ns -
				    party->slowdown) /
				   party->slices;
	}
}

void parties_learn(struct parties *parties, double seconds, double share, bool stalled)
{
	learn(&parties->owners, seconds, share, stalled);
	learn(&parties->processes, seconds, share, stalled);
}
