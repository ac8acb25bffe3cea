#include "model/stall/delay.h"

#include <math.h>

#define STARTING_SLOWDOWN 3
#define LASTING_SLOWDOWN 2
#define KNOWN_AFTER_SLICES 4
#define OWN_QUEUE_FACTOR 2

/* One I/O counts, however many quick ones it is among, if it is both this long and this slow. */
#define LONE_IO_NS (100 * NS_PER_MS)
#define LONE_IO_FACTOR 8
#define HUNG_NS (2 * NS_PER_S)

/* A few I/Os that are all late stand for the whole slice, but for no more than this times their
 * loss. */
#define MOST_SPREAD 20

/* The I/Os that the owner had in flight while it was waiting. */
static double own_queue(const struct party_table *owners, uint32_t owner)
{
	int64_t time_ns = 0, late_ns = 1;
	uint64_t ended = 0;

	FOR_EACH_PARTY (party, owners) {
		if (party->owner == owner) {
			time_ns += party->now.time_ns;
			late_ns = max_i64(late_ns, party->late_ns);
			ended += party->now.ended;
		}
	}
	return fmin((double)time_ns / (double)late_ns, (double)ended);
}

/* A process that is too new to have a record of its own is held to its owner's. */
static const struct party *party_of(const struct parties *parties, const struct slice_entry *entry)
{
	const struct party *process =
		party_find(&parties->processes, entry->owner, entry->pid, entry->op);

	return process->slices >= KNOWN_AFTER_SLICES
		       ? process
		       : party_find(&parties->owners, entry->owner, 0, entry->op);
}

static bool is_hurt(const struct slice_entry *entry, double allowed, double factor)
{
	double usual_ns = (double)entry->usual_ns * allowed;

	return entry->late &&
	       (entry->failed || (double)entry->time_ns >= factor * usual_ns ||
		(entry->worst_ns >= LONE_IO_NS &&
		 (double)entry->worst_ns >= LONE_IO_FACTOR * usual_ns / entry->ended));
}

static void cover(struct delay *delay, int64_t first_ns, int64_t last_ns, int64_t stalled_ns)
{
	if (!delay->stalled_ns || first_ns < delay->first_ns)
		delay->first_ns = first_ns;
	delay->last_ns = max_i64(delay->last_ns, last_ns);
	delay->stalled_ns = max_i64(delay->stalled_ns, max_i64(stalled_ns, 1));
}

static void take_ended(struct delay *delay, const struct slice *slice,
		       const struct parties *parties, double factor)
{
	int64_t length_ns = slice->end.now_ns - slice->start_ns;
	struct tally ops[IO_DISCARD + 1] = {0};

	for (const struct slice_entry *entry = slice->entries;
	     entry < slice->entries + slice->count; entry++) {
		const struct party *party = party_of(parties, entry);
		bool surging = party_is_surging(party, (double)length_ns / NS_PER_S);
		double allowed = fmax(party->slowdown, 1);

		/* Whoever sends much more than usual may well wait behind itself. */
		if (surging && entry->late)
			allowed = fmax(allowed, OWN_QUEUE_FACTOR *
							own_queue(&parties->owners, entry->owner));
		if (!is_hurt(entry, allowed, factor)) {
			ops[entry->op].ended += surging ? 0 : entry->ended;
			continue;
		}
		tally_add(&ops[entry->op], &(struct tally){.ended = entry->ended,
							   .failed = entry->failed,
							   .late = entry->late,
							   .lost_ns = entry->lost_ns});
		cover(delay, entry->first_late_ns, entry->last_late_ns, entry->late_ns);
	}
	for (const struct tally *op = ops; op < ops + COUNT_OF(ops); op++) {
		int64_t spread_ns = op->failed || op->lost_ns > SLICE_NS / MOST_SPREAD
					    ? SLICE_NS
					    : MOST_SPREAD * op->lost_ns;

		delay->lost_ns += op->lost_ns;
		delay->failed += op->failed;
		if (op->failed || 2 * op->late > op->ended)
			delay->stalled_ns = max_i64(delay->stalled_ns, spread_ns);
	}
}

static void take_pending(struct delay *delay, const struct slice *slice,
			 const struct typical *typical)
{
	const struct slice_end *end = &slice->end;
	int64_t worst_ns = 0, first_ns = slice->start_ns;
	bool silent = true;

	for (size_t i = 0; i < slice->count; i++) {
		silent &= slice->entries[i].ended == 0;
		worst_ns = max_i64(worst_ns, slice->entries[i].worst_ns);
	}
	if (end->has_oldest) {
		int64_t submitted_ns = end->oldest.issue_ns - end->oldest.wait_us * NS_PER_US,
			overdue_ns =
				silent ? SLICE_NS : max_i64(HUNG_NS, LONE_IO_FACTOR * worst_ns),
			late_ns = typical_late_ns(typical->time_ns[typical_class(&end->oldest)]);

		delay->stuck = end->now_ns - submitted_ns >= max_i64(overdue_ns, late_ns);
		if (delay->stuck)
			first_ns = submitted_ns;
	}
	/* What waits for a reset is parked where the probes may not see it. */
	if (!delay->stuck && !(end->resetting && silent))
		return;
	delay->frozen = silent;
	delay->lost_ns += end->now_ns - slice->start_ns;
	cover(delay, first_ns, end->now_ns, end->now_ns - first_ns);
}

struct delay delay_of(const struct slice *slice, const struct parties *parties,
		      const struct typical *typical, bool in_stall)
{
	struct delay delay = {0};

	take_ended(&delay, slice, parties, in_stall ? LASTING_SLOWDOWN : STARTING_SLOWDOWN);
	take_pending(&delay, slice, typical);
	return delay;
}
