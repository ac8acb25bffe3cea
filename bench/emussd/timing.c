#include "bench/emussd/timing.h"

#include "base/units.h"

#define CREDIT_NS (100 * NS_PER_MS) /* of unused cap that can be saved up */

static int64_t vary(int64_t ns, double share, struct random *random)
{
	return (int64_t)((double)ns * (1 + share * (2 * random_unit(random) - 1)));
}

static int64_t transfer_ns(uint64_t bytes, uint64_t bytes_a_second)
{
	return bytes_a_second ? (int64_t)((double)bytes * NS_PER_S / (double)bytes_a_second) : 0;
}

void timing_init(struct timing *timing, const struct timing_settings *settings, int64_t now_ns)
{
	struct random seeds = {settings->gc.seed};

	*timing = (struct timing){.settings = *settings, .freeze.random = {random_next(&seeds)}};
	timing->freeze.starts_ns =
		now_ns + (int64_t)(random_unit(&seeds) * (double)settings->freeze.every_ns);
	timing->failures.state = random_next(&seeds);
	gc_init(&timing->gc, &settings->gc);
}

int64_t timing_service_ns(const struct timing_settings *settings, struct timed_io io)
{
	struct random random = {random_next(&(struct random){settings->gc.seed}) ^ io.offset};
	int64_t latency_ns = io.sick ? settings->sick_latency_ns : settings->latency_ns;

	if (random_unit(&random) < settings->tail_share)
		latency_ns = max_i64(latency_ns, settings->tail_latency_ns);
	return vary(latency_ns + transfer_ns(io.bytes, settings->channel_speed), settings->spread,
		    &random);
}

/* Moves on to the first freeze that ends after that time. */
static void skip_freezes(struct freeze *freeze, const struct freeze_settings *settings,
			 int64_t until_ns)
{
	while (freeze->starts_ns + settings->lasts_ns <= until_ns)
		freeze->starts_ns +=
			settings->lasts_ns + vary(settings->every_ns - settings->lasts_ns,
						  settings->jitter, &freeze->random);
}

/* It looks ahead on a copy, so the freezes do not depend on the I/O. */
static int64_t end_of_service_ns(struct freeze freeze, const struct freeze_settings *settings,
				 int64_t start_ns, int64_t left_ns)
{
	for (;;) {
		skip_freezes(&freeze, settings, start_ns);
		if (start_ns + left_ns < freeze.starts_ns)
			return start_ns + left_ns;
		left_ns -= max_i64(freeze.starts_ns - start_ns, 0);
		start_ns = freeze.starts_ns + settings->lasts_ns;
	}
}

/* Returns how long from now until those bytes have crossed, behind all that came before. */
static int64_t occupy_bus(struct timing *timing, uint64_t bytes, int64_t now_ns)
{
	timing->bus_free_ns = max_i64(timing->bus_free_ns, now_ns) +
			      transfer_ns(bytes, timing->settings.bandwidth);
	return timing->bus_free_ns - now_ns;
}

int64_t timing_due_ns(struct timing *timing, struct timed_io io, int64_t now_ns)
{
	const struct timing_settings *settings = &timing->settings;
	int64_t *free_ns = timing->channel_free_ns;

	for (size_t i = 1; i < settings->channels; i++)
		if (timing->channel_free_ns[i] < *free_ns)
			free_ns = &timing->channel_free_ns[i];
	int64_t start_ns = settings->channels ? max_i64(*free_ns, now_ns) : now_ns;
	int64_t service_ns = timing_service_ns(settings, io);

	start_ns = max_i64(start_ns, timing->closed_until_ns);
	if (start_ns < timing->slow_until_ns)
		service_ns += timing->slow_ns;
	if (settings->iops) {
		start_ns = max_i64(start_ns, timing->token_ns);
		timing->token_ns = max_i64(timing->token_ns, start_ns - CREDIT_NS) +
				   NS_PER_S / (int64_t)settings->iops;
	}
	*free_ns = start_ns + service_ns;
	if (settings->freeze.every_ns && (io.sick || !settings->sick_freezes)) {
		skip_freezes(&timing->freeze, &settings->freeze, now_ns);
		*free_ns =
			end_of_service_ns(timing->freeze, &settings->freeze, start_ns, service_ns);
	}
	return *free_ns + occupy_bus(timing, io.bytes, now_ns) +
	       gc_delay_ns(&timing->gc, io.write ? io.bytes : 0, now_ns);
}

bool timing_fails(struct timing *timing, bool sick, int64_t now_ns)
{
	return (sick && timing->settings.sick_errors) ||
	       (now_ns < timing->failing_until_ns &&
		random_unit(&timing->failures) < timing->failing_share);
}

/* Waits for what is in service, and keeps all else waiting. Returns when it is done. */
static int64_t occupy_drive(struct timing *timing, int64_t takes_ns, int64_t now_ns)
{
	int64_t start_ns = max_i64(timing->closed_until_ns, now_ns);

	if (!takes_ns)
		return start_ns;
	for (size_t i = 0; i < timing->settings.channels; i++)
		start_ns = max_i64(start_ns, timing->channel_free_ns[i]);
	return timing->closed_until_ns = start_ns + takes_ns;
}

int64_t timing_flush_due_ns(struct timing *timing, bool sick, int64_t now_ns)
{
	return occupy_drive(timing, timing->settings.flush_ns, now_ns) +
	       (sick ? timing->settings.sick_flush_ns : 0);
}

int64_t timing_discard_due_ns(struct timing *timing, uint64_t bytes, int64_t now_ns)
{
	if (!timing->settings.discard_speed)
		occupy_bus(timing, bytes / TIMING_DISCARD_SPEEDUP, now_ns);
	return occupy_drive(timing, transfer_ns(bytes, timing->settings.discard_speed), now_ns);
}

int64_t timing_start_fault(struct timing *timing, struct fault fault, int64_t now_ns)
{
	switch (fault.kind) {
	case FAULT_SLOW:
		timing->slow_until_ns = now_ns + fault.lasts_ns;
		timing->slow_ns = fault.latency_ns;
		return 0;
	case FAULT_FAIL:
		timing->failing_until_ns = now_ns + fault.lasts_ns;
		timing->failing_share = fault.share;
		return 0;
	case FAULT_FREEZE:
		break;
	}
	timing->closed_until_ns = max_i64(timing->closed_until_ns, now_ns) + fault.lasts_ns;
	for (size_t i = 0; i < timing->settings.channels; i++)
		timing->channel_free_ns[i] += fault.lasts_ns;
	return fault.lasts_ns;
}
