#include "model/slowness/pricing.h"

#include <math.h>

#include "base/units.h"

/*
 * The longer a drive rests, the deeper it sleeps. Linux first lets an NVMe drive save power after
 * 100 ms, in states that take up to 15 ms to leave. A hard disk stops after minutes.
 */
#define REST_NS (100 * NS_PER_MS)
#define SHORT_REST_NS NS_PER_S /* up to this, the baseline learns what waking takes */
#define LIGHT_WAKING_NS 20e6
#define WAKING_SHARE 0.4 /* of the rest */
#define LONGEST_WAKING_NS 20e9

#define LONGEST_BURST_NS (5 * NS_PER_S) /* a longer one shows in the throughput */

#define FAILED_RATIO 20.0	/* the least that a failure counts as, however quick */
#define MOST_DIRTY_BYTES 0x1p30 /* that a drive's cache can hold */
#define TRANSFER_MEMORY_IOS 64

double pricing_waking_ns(const struct pricing *pricing, int64_t issue_ns)
{
	int64_t rest_ns = issue_ns - pricing->last_end_ns;

	if (rest_ns < REST_NS)
		return 0;
	return fmin(LIGHT_WAKING_NS + WAKING_SHARE * (double)rest_ns, LONGEST_WAKING_NS);
}

/* Notes any rest before the I/O, and returns its length or 0. */
static int64_t note_rest(struct pricing *pricing, const struct baseline *usual, const struct io *io)
{
	int64_t rest_ns = io->issue_ns - pricing->last_end_ns,
		end_ns = io->issue_ns + io->latency_ns;
	/* Rows that were left out of a sample are a gap, but the tracer saw that it was no rest. */
	double waking_ns =
		io->ahead == IO_AHEAD_ASLEEP ? pricing_waking_ns(pricing, io->issue_ns) : 0;

	if (end_ns > pricing->last_end_ns)
		pricing->last_end_ns = end_ns;
	if (waking_ns == 0)
		return 0;
	double learned_ns =
		io_moves_data(io) ? baseline_mean_ns(usual, baseline_cell_of(io, true)) : NAN;
	pricing->waking_ns = rest_ns <= SHORT_REST_NS && !isnan(learned_ns)
				     ? fmax(LIGHT_WAKING_NS, SLOW_RATIO * learned_ns)
				     : waking_ns;
	pricing->waking_until_ns = end_ns;
	return rest_ns;
}

static struct price price_of(const struct pricing *pricing, struct price_list *list,
			     const struct io *io, double log_work)
{
	if (!list)
		return (struct price){NAN, NAN, NAN};
	if (io->op != IO_FLUSH)
		return baseline_price(list, io, log_work);
	bool queued = io->ahead && io->ahead != IO_AHEAD_ASLEEP;
	return (struct price){baseline_flush_price_ns(list, pricing->dirty_bytes) +
				      (queued ? pricing->transfer_ns : 0),
			      NAN, NAN};
}

static void note_work(struct pricing *pricing, const struct io *io, struct price price)
{
	if (io->op == IO_FLUSH) {
		pricing->dirty_bytes = 0;
		pricing->flushed_ns = io->issue_ns + io->latency_ns;
		return;
	}
	if (io->op == IO_WRITE)
		pricing->dirty_bytes = fmin(pricing->dirty_bytes + io->bytes, MOST_DIRTY_BYTES);
	if (!isnan(price.queued_ns) && io->issue_ns >= pricing->flushed_ns)
		pricing->transfer_ns +=
			(price.queued_ns - pricing->transfer_ns) / TRANSFER_MEMORY_IOS;
}

/* Under a cap, an I/O that meets no queue is as quick as ever. On a sick disk it is not. */
static bool may_have_met_cap(struct pricing *pricing, const struct baseline *usual,
			     const struct io *io, double ratio)
{
	int64_t *prompt_until_ns = &pricing->prompt_until_ns[io->op];

	if (io->ahead == 0 || io->ahead == IO_AHEAD_ASLEEP) {
		*prompt_until_ns = ratio <= SLOW_RATIO ? io->issue_ns + LONGEST_BURST_NS : 0;
		return false;
	}
	double bytes = io->bytes + 4096.0 * io->ahead;
	return ratio > 1 && io->issue_ns < *prompt_until_ns &&
	       (double)io->latency_ns <
		       load_wait_at_cap_ns(&usual->load, bytes / fmax(io->bytes, 4096), bytes);
}

bool pricing_take(struct pricing *pricing, struct price_list *own, struct price_list *peers,
		  const struct io *io, struct priced_io *priced)
{
	if (io->outcome == IO_LOST || io->outcome == IO_FAILOVER)
		return false;
	int64_t rest_ns = note_rest(pricing, own->usual, io);
	/* One that is unfinished may yet turn out to have ended unseen. Its age is weighed apart.
	 */
	if (io->op == IO_DISCARD || io->outcome == IO_UNFINISHED)
		return false;
	double latency_ns = (double)io->latency_ns, log_work = baseline_log_work_of(io);
	struct price price = price_of(pricing, own, io, log_work);
	bool failed = io->outcome == IO_ERROR;

	*priced = (struct priced_io){
		.spell_io = {io->issue_ns,
			     io->latency_ns,
			     log_work,
			     {[BY_BASELINE] = latency_ns / price.queued_ns,
			      [BY_TYPICAL] = latency_ns / price.typical_ns,
			      [BY_PEERS] =
				      latency_ns / price_of(pricing, peers, io, log_work).queued_ns,
			      [BY_IDLE_DISK] = latency_ns / price.alone_ns},
			     failed},
		.cell = baseline_cell_of(io, rest_ns > 0),
		.after_rest = io->issue_ns <= pricing->waking_until_ns,
		.teaches = !failed && (rest_ns <= SHORT_REST_NS || !(latency_ns > price.queued_ns)),
	};
	double *ratio = priced->spell_io.ratio;
	if (rest_ns > SHORT_REST_NS)
		priced->cell = baseline_cell_of(io, false);
	if (failed)
		ratio[BY_BASELINE] = fmax(ratio[BY_BASELINE], FAILED_RATIO);
	else if (priced->after_rest)
		priced->if_waking = fmax(fmax(ratio[BY_BASELINE], ratio[BY_TYPICAL]),
					 ratio[BY_PEERS]) > SLOW_RATIO / 2 &&
				    latency_ns < pricing->waking_ns + fmax(price.queued_ns, 0);
	if (io_moves_data(io))
		priced->if_capped = may_have_met_cap(pricing, own->usual, io,
						     fmax(ratio[BY_BASELINE], ratio[BY_TYPICAL])) &&
				    !failed;
	note_work(pricing, io, price);
	return true;
}
