#include "model/stall/episode.h"

double overview_work(const struct overview *view, const struct party *party, struct load load,
		     double length_ns)
{
	return party_work_ns(view->parties, party, load) / (length_ns + 1);
}

struct load overview_usual(const struct overview *view, const struct party *party)
{
	return party->lead.last_ns ? party->lead.before : party_usual(view->parties, party);
}

static double queued_bytes_of(const struct party *party)
{
	const struct load *load = &party->during.load, *lead = &party->lead.load;

	return load->time_ns * (load->bytes + lead->bytes) / fmax(load->ios + lead->ios, 1);
}

double overview_queue_share(const struct overview *view, const struct party *party)
{
	return queued_bytes_of(party) / (view->queued_bytes + 1);
}

static void steady_add(struct steady *sum, const struct overview *view, const struct party *party,
		       int sign)
{
	struct load usual = overview_usual(view, party);
	double work = overview_work(view, party, party->during.load, view->length_ns),
	       usual_work = overview_work(view, party, usual, NS_PER_S);
	bool surged = work >= FAR_RISE * usual_work;

	sum->usual_work += sign * usual_work;
	sum->usual_ios += sign * usual.ios;
	sum->work += sign * (surged ? usual_work : work);
	sum->ios +=
		sign * (surged ? usual.ios : party->during.load.ios * NS_PER_S / view->length_ns);
}

/* A small part of the load says nothing. A cap may count I/Os, whatever their size. */
static bool has_risen(struct steady part, struct steady all)
{
	return part.work > LIKE_RATE * fmax(part.usual_work, all.usual_work / FAR_RISE) ||
	       part.ios > LIKE_RATE * fmax(part.usual_ios, all.usual_ios / FAR_RISE);
}

bool overview_others_rose(const struct overview *view, const struct party *party)
{
	struct steady others = view->steady;

	steady_add(&others, view, party, -1);
	return has_risen(others, view->steady);
}

/* A load that came at its own pace, and is no greater, was no strain until the disk changed. */
static void find_limit(struct overview *view, bool risen)
{
	const struct flow *flow = &view->episode->during.flow,
			  *lately = &view->episode->usual.lately;
	struct queueing *queueing = &view->queueing;
	bool as_flat_out =
		2 * view->episode->usual.closed_ns > lately->length_ns && !queueing->grown;
	bool deeper = flow_queue_is_longer(flow, lately, 1);

	queueing->write_fall *= flow_spares_reads(flow);
	queueing->at_cap[BOTH_WAYS] &= !queueing->flat && flow->busy_ns > ALWAYS * view->stalled_ns;
	view->at_limit = queueing->write_fall > 0 ||
			 (queueing->at_cap[BOTH_WAYS] && (risen || (as_flat_out && deeper)));
}

struct overview overview_of(const struct episode *episode, const struct parties *parties)
{
	const struct stretch *during = &episode->during;
	double duration_ns = (double)(episode->end_ns - episode->start_ns);
	struct overview view = {
		.episode = episode,
		.parties = parties,
		.queueing = flow_judge(&during->flow, &episode->usual, parties->rates.page_ns,
				       (struct queueing){0}),
		.length_ns = fmax(fmax(duration_ns, during->flow.length_ns), 1),
		.stalled_ns = fmax(fmin((double)during->stalled_ns, duration_ns), 1),
	};

	FOR_EACH_PARTY (party, parties) {
		view.work += overview_work(&view, party, party->during.load, view.length_ns);
		view.queued_bytes += queued_bytes_of(party);
		steady_add(&view.steady, &view, party, 1);
	}
	bool risen = has_risen(view.steady, view.steady);
	find_limit(&view, risen);
	/* A cap may hand out its tokens in lumps, but a frozen disk does no more than before. */
	view.frozen =
		(double)(during->frozen_ns + episode->silent_ns) >= MOSTLY * view.stalled_ns &&
		!(view.at_limit && risen && duration_ns > AFTER_NS);
	return view;
}
