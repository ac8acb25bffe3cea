#include "bench/emussd/timing.h"

#include "base/units.h"

#define DISCARD_SPEEDUP 64
#define CREDIT_NS (100 * NS_PER_MS) /* of unused cap that can be saved up */

static int64_t later(int64_t a_ns, int64_t b_ns)
{
	return a_ns > b_ns ? a_ns : b_ns;
}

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
	gc_init(&timing->gc, &settings->gc);
}

int64_t timing_service_ns(const struct timing_settings *settings, struct timed_io io)
{
	struct random random = {random_next(&(struct random){settings->gc.seed}) ^ io.offset};
	int64_t latency_ns = io.sick ? settings->sick_latency_ns : settings->latency_ns;

	if (random_unit(&random) < settings->tail_share)
		latency_ns = later(latency_ns, settings->tail_latency_ns);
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
		left_ns -= later(freeze.starts_ns - start_ns, 0);
		start_ns = freeze.starts_ns + settings->lasts_ns;
	}
}

/* Returns how long from now until those bytes have crossed, behind all that came before. */
static int64_t occupy_bus(struct timing *timing, uint64_t bytes, int64_t now_ns)
{
	timing->bus_free_ns =
		later(timing->bus_free_ns, now_ns) + transfer_ns(bytes, timing->settings.bandwidth);
	return timing->bus_free_ns - now_ns;
}

int64_t timing_due_ns(struct timing *timing, struct timed_io io, int64_t now_ns)
{
	const struct timing_settings *settings = &timing->settings;
	int64_t *free_ns = timing->channel_free_ns;

	for (size_t i = 1; i < settings->channels; i++)
		if (timing->channel_free_ns[i] < *free_ns)
			free_ns = &timing->channel_free_ns[i];
	int64_t start_ns = settings->channels ? later(*free_ns, now_ns) : now_ns;
	int64_t service_ns = timing_service_ns(settings, io);

	if (settings->iops) {
		start_ns = later(start_ns, timing->token_ns);
		timing->token_ns = later(timing->token_ns, start_ns - CREDIT_NS) +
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

void timing_discard(struct timing *timing, uint64_t bytes, int64_t now_ns)
{
	occupy_bus(timing, bytes / DISCARD_SPEEDUP, now_ns);
}
