#include "model/stall/suspects.h"

#include <stdlib.h>

#include "model/stall/stall.h"

#define LEAST_CLAIM (1 - SURE_CLAIM)
#define DOUBTFUL_CLAIM 0.5

/*
 * The share of the stalled time that extra work must fill, for a whole claim. A write is priced as
 * it is acknowledged, and may cost several times that. If it fills the queue, it may cost up to the
 * fall of a drive whose cache is full.
 */
#define FULL_SHARE 0.5
#define FULL_WRITE_SHARE 0.15
#define FULL_BUFFERED_SHARE 0.03

#define HARMLESS_NS (2 * SLICE_NS) /* a burst can seem so for no longer */
#define LIKE_WORK 0.6		   /* of its work in the stall */

/* One party's, each as a share of the disk's time. */
struct works {
	double usual, lead, during, after;
};

/* Under a cap, the disk is full with less than it has shown that it can do. */
static double claim_by_size(const struct overview *view, struct suspect suspect)
{
	enum io_op op = suspect.party->op;
	double share = suspect.extra_ns / view->stalled_ns, claim = share / FULL_SHARE;
	double of_queue = (overview_queue_share(view, suspect.party) - LEAST_CLAIM) / SURE_CLAIM;

	if (view->frozen)
		return op == IO_READ ? 0 : claim;
	if (view->queueing.at_cap[BOTH_WAYS])
		claim = fmax(claim, suspect.extra_ns / (MOSTLY * view->work * view->length_ns));
	if (op != IO_WRITE)
		return claim;
	return fmax(claim,
		    fmax(share / FULL_WRITE_SHARE, fmin(share / FULL_BUFFERED_SHARE, of_queue)));
}

/* Its surge began too late, or it stopped too soon. Flushes and discards can freeze a disk. */
static bool was_absent(const struct overview *view, const struct party *party)
{
	double late_ns = (double)(party->lead.start_ns - view->episode->start_ns - SLICE_NS),
	       gone_ns = view->stalled_ns - (double)(party->active_ns - view->episode->start_ns);

	if (late_ns > (view->frozen && party->op <= IO_WRITE ? 0 : view->length_ns / 2))
		return true;
	return !view->frozen && party->op != IO_DISCARD &&
	       gone_ns > fmax(AFTER_NS, view->stalled_ns / 2);
}

/* A deep queue harms others at a rate at which a backlog, sent a few at a time, does not. */
static bool went_on(const struct overview *view, const struct party *party, struct works works)
{
	bool early = party->lead.harmless_ns > HARMLESS_NS;
	double level = early && works.lead > FAR_RISE * works.usual ? fmin(works.during, works.lead)
								    : works.during;

	return works.after - works.usual > LIKE_WORK * (level - works.usual) &&
	       (early || view->frozen || works.during < FULL_SHARE * MOSTLY ||
		overview_queue_share(view, party) < FULL_SHARE);
}

/*
 * A cause comes with the stall and goes with it. Only writes can do their harm later, once they
 * have filled a cache. Heavy ones that went on, or may yet, are not cleared but left in doubt.
 */
static double hold_to_timing(const struct overview *view, struct suspect suspect,
			     struct works works)
{
	const struct party *party = suspect.party;
	bool seen_after = view->episode->after_ns >= AFTER_NS;
	bool came_before =
		party->lead.harmless_ns > HARMLESS_NS && works.lead > LIKE_WORK * works.during;

	if (was_absent(view, party))
		return 0;
	if (!(seen_after && went_on(view, party, works)) &&
	    (!came_before || (seen_after && party->op != IO_READ)))
		return suspect.claim / (seen_after && !view->frozen ? MOSTLY : 1);
	bool heavy = LIKE_RATE * overview_queue_share(view, party) > 1
			     ? !view->frozen && suspect.claim > SURE_CLAIM
			     : suspect.extra_ns > fmax(FULL_SHARE * view->stalled_ns,
						       SURGE_RATIO * view->steady.usual_work *
							       view->length_ns);
	return party->op != IO_READ && heavy ? DOUBTFUL_CLAIM : 0;
}

/* As when a database adds a checkpoint to its log: not twice the work, but most of the queue. */
static bool deepened_its_queue(const struct overview *view, struct suspect suspect)
{
	return !view->frozen && !view->at_limit && !view->queueing.flat &&
	       view->length_ns > AFTER_NS && overview_queue_share(view, suspect.party) > MOSTLY &&
	       suspect.load.bytes > LIKE_RATE * suspect.usual.bytes &&
	       suspect.load.time_ns > FAR_RISE * suspect.usual.time_ns;
}

/*
 * Sets its load, and returns the time in which that did its harm. The load is taken over the whole
 * stall, so that the backlog which follows a freeze is no surge.
 */
static double find_load(const struct overview *view, struct suspect *suspect, struct works works)
{
	const struct party *party = suspect->party;
	double lead_ns = (double)(party->lead.last_ns - party->lead.start_ns);
	bool early = party->lead.harmless_ns > HARMLESS_NS,
	     by_far = !view->frozen && fmax(works.lead, works.during) > FAR_RISE * works.usual;

	/* A writer that the stall has slowed counts at the rate that it had. */
	if (early && by_far && party->op == IO_WRITE && lead_ns > AFTER_NS &&
	    works.lead > works.during) {
		load_add(&suspect->load, party->lead.load, NS_PER_S / lead_ns);
		return view->length_ns;
	}
	load_add(&suspect->load, party->during.load, NS_PER_S / view->length_ns);
	if (!early)
		load_add(&suspect->load, party->lead.load, NS_PER_S / view->length_ns);
	/* One that comes in bursts does its harm in them, whatever it does on average. */
	return !early && by_far ? view->stalled_ns : view->length_ns;
}

static struct suspect weigh(const struct overview *view, const struct party *party)
{
	struct suspect suspect = {.party = party, .usual = overview_usual(view, party)};
	struct works works = {
		.usual = overview_work(view, party, suspect.usual, NS_PER_S),
		.lead = overview_work(view, party, party->lead.load,
				      (double)(party->lead.last_ns - party->lead.start_ns)),
		.during = overview_work(view, party, party->during.load, view->length_ns),
		.after = overview_work(view, party, party->after, view->episode->after_ns)};
	double harmful_ns = find_load(view, &suspect, works);
	/* When the others are busier too, the one that is most so is not to blame. */
	bool common = overview_others_rose(view, party);

	works.during =
		overview_work(view, party, suspect.load, NS_PER_S * harmful_ns / view->length_ns);
	suspect.extra_ns = fmax(works.during - works.usual, 0) * harmful_ns;
	if (works.during > (common ? FAR_RISE : SURGE_RATIO) * works.usual) {
		suspect.claim = claim_by_size(view, suspect);
		suspect.claim = hold_to_timing(view, suspect, works);
	} else if (!common && deepened_its_queue(view, suspect)) {
		suspect.claim = DOUBTFUL_CLAIM;
		suspect.claim = fmax(hold_to_timing(view, suspect, works), DOUBTFUL_CLAIM);
	} else if (party->op == IO_WRITE && view->queueing.write_fall > 0 && !view->frozen) {
		/* It did nothing new, but its writes have brought the drive to collect garbage. */
		suspect.claim = LIKE_RATE * works.during < works.usual &&
				overview_queue_share(view, party) > MOSTLY;
	}
	return suspect;
}

static int by_falling_claim(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	int surer = (b->claim >= SURE_CLAIM) - (a->claim >= SURE_CLAIM);
	double first = a->claim * a->extra_ns, second = b->claim * b->extra_ns;

	return surer ? surer : (first < second) - (first > second);
}

size_t suspects_find(const struct overview *view, struct suspect suspects[SLICE_ENTRIES])
{
	size_t count = 0, kept = 0;

	FOR_EACH_PARTY (party, view->parties) {
		struct suspect *suspect = &suspects[count];

		*suspect = weigh(view, party);
		FOR_EACH_PARTY (other, view->parties)
			if (suspect->claim > 0 && other != party && other->owner == party->owner &&
			    ops_go_together(other->op, party->op))
				suspect->claim += weigh(view, other).claim;
		suspect->claim = fmin(suspect->claim, 1);
		count += suspect->claim >= LEAST_CLAIM;
	}
	qsort(suspects, count, sizeof(*suspects), by_falling_claim);
	while (kept < count && kept < STALL_CULPRITS &&
	       (suspects[kept].claim >= SURE_CLAIM) == (suspects[0].claim >= SURE_CLAIM) &&
	       FAR_RISE * suspects[kept].extra_ns >= suspects[0].extra_ns)
		kept++;
	return kept;
}
