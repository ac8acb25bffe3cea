/* The library's answers, which all come from comparing expected latencies. */
#include <float.h>

#include "client/lookup.h"

/* Copies whose estimates are within this share of each other share the reads. */
#define TIE_SHARE 0.25F

/* With this many in flight, a copy that has never been read is worth a try. */
#define BUSY_IOS 4

#define BLIND_TRIAL_SHARE (1.0F / 32)
#define LASTING_TRIAL_SHARE (1.0F / 16)

static struct lookup_query query_now(const struct blkcast *client, size_t bytes)
{
	return (struct lookup_query){blkcast_lookup_clock_ns(client), bytes};
}

static struct lookup look_up_now(const struct blkcast *client, struct blkcast_disk disk,
				 size_t bytes)
{
	struct lookup_query query = query_now(client, bytes);
	struct lookup found;

	blkcast_lookup(&found, client, disk, &query);
	return found;
}

/* From 0 to 1. The clock's last digits differ between readers, which keeps them apart. */
static float roll(int64_t now_ns, size_t salt)
{
	uint64_t dice = ((uint64_t)now_ns + salt * 0x9e3779b9) * UINT64_C(0xbf58476d1ce4e5b9);

	return (float)(int32_t)((dice ^ dice >> 31) * UINT64_C(0x94d049bb133111eb) >> 40) *
	       0x1p-24F;
}

/*
 * Without the counters a reader cannot see that a trial has been sent, so few reads may be one. The
 * same goes for a disk that is known to be slow, which must not get a whole batch.
 */
static bool is_trial(const struct lookup *disk, int64_t now_ns)
{
	if (!disk->has_estimate || !disk->trial_due)
		return false;
	if (!disk->has_counters)
		return roll(now_ns, SIZE_MAX) < BLIND_TRIAL_SHARE;
	return !disk->lasting || roll(now_ns, SIZE_MAX) < LASTING_TRIAL_SHARE;
}

static float share_of(const struct lookup *disk)
{
	return disk->has_estimate ? estimate_share(disk->expected_ns, disk->slow_ns) : 1;
}

enum blkcast_state blkcast_read(const struct blkcast *client, struct blkcast_disk disk,
				struct blkcast_verdict *verdict)
{
	struct lookup found = look_up_now(client, disk, LOOKUP_USUAL_SIZE);

	if (verdict)
		*verdict = (struct blkcast_verdict){found.state, found.lasting, share_of(&found),
						    found.age_ns, found.threshold_ns};
	return found.state;
}

int64_t blkcast_expected_ns(const struct blkcast *client, struct blkcast_disk disk, size_t bytes)
{
	struct lookup found = look_up_now(client, disk, bytes);

	if (!found.has_estimate || (found.never_read && found.expected_ns <= found.slow_ns))
		return -1;
	return (int64_t)found.expected_ns;
}

int blkcast_admit(const struct blkcast *client, struct blkcast_disk disk)
{
	struct lookup_query query = query_now(client, LOOKUP_USUAL_SIZE);
	struct lookup found;

	blkcast_lookup(&found, client, disk, &query);
	return is_trial(&found, query.now_ns) || roll(query.now_ns, 0) < share_of(&found);
}

/* What is assumed of a copy whose speed is not known, and when one is tried to find out. */
struct search {
	struct lookup_query query;
	float bar_ns;	  /* a copy must be expected to take less */
	float unknown_ns; /* for one with no estimate */
	bool try_unread, try_never_read;
};

/* The quickest copy but `skip`, or `skip` if none is under the bar. */
static size_t quickest_other(const struct blkcast *client, const struct blkcast_disk *replicas,
			     size_t count, size_t skip, const struct search *search)
{
	float best_ns = FLT_MAX;
	size_t best = skip;
	struct lookup other;

	for (size_t i = 0; i < count; i++) {
		if (i == skip)
			continue;
		blkcast_lookup(&other, client, replicas[i], &search->query);
		float time_ns = other.has_estimate ? other.expected_ns : search->unknown_ns;

		if (is_trial(&other, search->query.now_ns) &&
		    (other.never_read ? search->try_never_read : search->try_unread))
			time_ns = time_ns < search->bar_ns ? time_ns : search->bar_ns;
		if (time_ns > search->bar_ns || other.unresponsive)
			continue;
		time_ns *= 1 + TIE_SHARE * roll(search->query.now_ns, i);
		if (time_ns < best_ns) {
			best_ns = time_ns;
			best = i;
		}
	}
	return best;
}

size_t blkcast_pick_sized(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t preferred, size_t bytes)
{
	if (count < 2)
		return 0;
	if (preferred >= count)
		preferred %= count;
	struct search search = {query_now(client, bytes)};
	struct lookup first;
	blkcast_lookup(&first, client, replicas[preferred], &search.query);
	if (!first.has_estimate || is_trial(&first, search.query.now_ns) ||
	    (first.never_read && first.expected_ns <= first.slow_ns))
		return preferred;

	bool late = first.expected_ns > estimate_limit_ns(first.usual_ns);
	search.bar_ns = estimate_pick_bar_ns(first.expected_ns);
	search.unknown_ns = late ? ESTIMATE_UNKNOWN_NS : FLT_MAX;
	search.try_unread = late;
	search.try_never_read = late || first.pending >= BUSY_IOS;
	/* To leave a copy that is doing well, the rule and the head must agree. That saves time
	 * too. */
	if (!late)
		search.query.enough_ns = search.bar_ns;
	return quickest_other(client, replicas, count, preferred, &search);
}

size_t blkcast_pick(const struct blkcast *client, const struct blkcast_disk *replicas, size_t count,
		    size_t preferred)
{
	return blkcast_pick_sized(client, replicas, count, preferred, LOOKUP_USUAL_SIZE);
}

int64_t blkcast_hedge_delay_ns(const struct blkcast *client, struct blkcast_disk disk)
{
	struct lookup found = look_up_now(client, disk, LOOKUP_USUAL_SIZE);

	if (!found.has_estimate || (found.never_read && !found.unresponsive))
		return -1;
	if (share_of(&found) == 0)
		return 0;
	float limit_ns = estimate_limit_ns(found.expected_ns);
	return (int64_t)(limit_ns > found.slow_ns ? limit_ns : found.slow_ns);
}

/* A read that is overdue has at least as long again to go. A second one risks little. */
size_t blkcast_pick_hedge(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t first)
{
	struct search search = {query_now(client, LOOKUP_USUAL_SIZE), ESTIMATE_UNKNOWN_NS};
	struct lookup own = {0};

	if (first < count)
		blkcast_lookup(&own, client, replicas[first], &search.query);
	if (own.has_estimate)
		search.bar_ns = estimate_hedge_bar_ns(own.expected_ns, own.slow_ns);
	search.unknown_ns = search.bar_ns;
	search.try_unread = search.try_never_read = true;
	return quickest_other(client, replicas, count, first, &search);
}
