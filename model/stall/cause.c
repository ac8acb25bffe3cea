#include "model/stall/cause.h"

#include <stdlib.h>

#include "model/stall/suspects.h"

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
static enum stall_cause cause_of(const struct overview *view, struct suspect *suspects,
				 size_t *count)
{
	const struct stretch *during = &view->episode->during;
	struct harm all = {0};

	FOR_EACH_PARTY (party, view->parties) {
		harm_add(&all, &party->during.harms[LIGHT]);
		harm_add(&all, &party->during.harms[HEAVY]);
	}
	*count = 0;
	if (during->reset || (during->failed_over && (view->frozen || all.failed > 0)))
		return CAUSE_RESET;
	if (all.failed > 0 && (view->frozen || HELD_RATIO * all.failed >= all.late || !all.held))
		return CAUSE_ERRORS;
	size_t found = suspects_find(view, suspects);
	bool sure = found && suspects[0].claim >= SURE_CLAIM;
	bool at_limit = !view->frozen &&
			(view->at_limit || all.wait_ns > MOSTLY * all.time_ns + all.usual_ns);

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

static void put_loads(struct stall *stall, const struct overview *view)
{
	double seconds = view->length_ns / NS_PER_S;

	FOR_EACH_PARTY (party, view->parties) {
		struct load usual = overview_usual(view, party);

		stall->load[party->op].ios += party->during.load.ios / seconds;
		stall->load[party->op].bytes += party->during.load.bytes / seconds;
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
	struct overview view = overview_of(episode, parties);
	struct suspect suspects[SLICE_ENTRIES];
	struct victim victims[SLICE_ENTRIES];
	struct severity severity = {0};
	struct harm all = {0};

	*stall = (struct stall){.start_ns = episode->start_ns,
				.end_ns = episode->end_ns,
				.has_gap = episode->during.has_gap,
				.frozen_ns = episode->during.frozen_ns + episode->silent_ns};
	put_loads(stall, &view);
	stall->cause = cause_of(&view, suspects, &stall->culprit_count);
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
