#include "model/stall/episode.h"

#include <math.h>

#define HEAVY_FACTOR 1.15
#define LEVEL_WITHIN 0.06

static const struct stretch empty = {.least_late_ahead = UINT16_MAX};

static void forget_episode(struct party_table *table)
{
	FOR_EACH_PARTY (party, table) {
		party->during = party->since = (struct tally){0};
		party->suspect = (struct surge){0};
		party->overlap_ns = 0;
		party->lead = (struct stall_load){0};
		if (party->surge.active)
			party->lead = (struct stall_load){
				party->surge.issued.ios - party->now.issued.ios,
				party->surge.issued.bytes - party->now.issued.bytes};
	}
}

void episode_begin(struct episode *episode, struct parties *parties, const struct slice *slice,
		   const struct delay *delay, const struct disk_usual *usual)
{
	*episode = (struct episode){delay->first_ns, delay->last_ns, slice->start_ns,
				    *usual,	     empty,	     empty};
	forget_episode(&parties->owners);
	forget_episode(&parties->processes);
}

static void stretch_add(struct stretch *sum, const struct stretch *more)
{
	sum->length_ns += more->length_ns;
	sum->stalled_ns += more->stalled_ns;
	sum->frozen_ns += more->frozen_ns;
	sum->moved.ios += more->moved.ios;
	sum->moved.bytes += more->moved.bytes;
	sum->heavy_ns += more->heavy_ns;
	sum->level_ns += more->level_ns;
	for (size_t op = 0; op < COUNT_OF(sum->ops); op++)
		tally_add(&sum->ops[op], &more->ops[op]);
	sum->held_back += more->held_back;
	if (more->least_late_ahead < sum->least_late_ahead)
		sum->least_late_ahead = more->least_late_ahead;
	sum->reset |= more->reset;
	sum->failed_over |= more->failed_over;
	sum->has_gap |= more->has_gap;
}

static void note_throughput(struct stretch *slice, double rate, double before, double usual)
{
	if (rate <= HEAVY_FACTOR * usual)
		return;
	slice->heavy_ns = slice->length_ns;
	if (fabs(rate - before) <= LEVEL_WITHIN * rate)
		slice->level_ns = slice->length_ns;
}

void episode_add(struct episode *episode, struct parties *parties, const struct slice *slice,
		 const struct delay *delay)
{
	int64_t length_ns = slice->end.now_ns - slice->start_ns;
	struct stretch now = {
		.length_ns = length_ns,
		.stalled_ns = delay->stalled_ns,
		.frozen_ns = delay->frozen ? length_ns : 0,
		.moved = {(double)slice->moved, (double)slice->moved_bytes},
		.held_back = slice->held_back,
		.least_late_ahead = slice->least_late_ahead,
		.reset = slice->end.resetting,
		.failed_over = slice->failovers > 0,
		.has_gap = slice->end.has_gap,
	};

	FOR_EACH_PARTY (party, &parties->owners) {
		tally_add(&party->since, &party->now);
		tally_add(&now.ops[party->op], &party->now);
	}
	FOR_EACH_PARTY (party, &parties->processes)
		tally_add(&party->since, &party->now);
	struct stall_load moved = each_second(now.moved, length_ns);
	note_throughput(&now, moved.ios, episode->moved.ios, episode->usual.moved.ios);
	note_throughput(&now, moved.bytes, episode->moved.bytes, episode->usual.moved.bytes);
	episode->moved = moved;
	stretch_add(&episode->since, &now);
	episode->waiters = slice->waiters;
	episode->stuck = slice->end.oldest;
	episode->stuck.latency_ns =
		delay->stuck ? slice->end.now_ns - slice->end.oldest.issue_ns : 0;
}

static void extend_parties(struct party_table *table, int64_t stalled_ns, bool open)
{
	FOR_EACH_PARTY (party, table) {
		tally_add(&party->during, &party->since);
		party->since = (struct tally){0};
		party->encore = (struct stall_load){0};
		party->encore_ns = 0;
		if (!party->surge.active)
			continue;
		party->overlap_ns += stalled_ns;
		/* Until then it may be only a blip, which a real surge follows. */
		if (!open || !party->suspect.active)
			party->suspect = party->surge;
	}
}

void episode_extend(struct episode *episode, struct parties *parties, int64_t end_ns, bool open)
{
	extend_parties(&parties->owners, episode->since.stalled_ns, open);
	extend_parties(&parties->processes, 0, open);
	stretch_add(&episode->during, &episode->since);
	episode->since = empty;
	if (end_ns > episode->end_ns)
		episode->end_ns = end_ns;
}
