#include "bench/emussd/gc.h"

static int64_t vary(const struct gc *gc, struct random *random, double value)
{
	return (int64_t)(value * (1 + gc->settings.jitter * (2 * random_unit(random) - 1)));
}

void gc_init(struct gc *gc, const struct gc_settings *settings)
{
	*gc = (struct gc){
		.settings = *settings, .cycles = {settings->seed}, .ios = {~settings->seed}};
	gc->bytes_left = vary(gc, &gc->cycles, (double)settings->every_bytes);
}

int64_t gc_delay_ns(struct gc *gc, uint64_t written, int64_t now_ns)
{
	const struct gc_settings *settings = &gc->settings;

	gc->bytes_left -= (int64_t)written;
	if (written && settings->every_bytes && gc->bytes_left <= 0) {
		gc->bytes_left = vary(gc, &gc->cycles, (double)settings->every_bytes);
		gc->ends_ns = now_ns + vary(gc, &gc->cycles, (double)settings->lasts_ns);
	}
	return now_ns < gc->ends_ns ? vary(gc, &gc->ios, (double)settings->latency_ns) : 0;
}
