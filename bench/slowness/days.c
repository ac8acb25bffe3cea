#include "bench/slowness/days.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "bench/sim/describe.h"
#include "bench/slowness/day_load.h"

#define DAY_S 86400
#define DAYS_STREAM 1000 /* apart from those of the kinds */
#define LISTED_PAGES 8	 /* of one day */

/* So a volume is never more than twice as slow as at its middle, which is no sickness. */
#define WANDER_MOST 2

enum sort { DATA_CENTRE, CONSUMER, CLOUD, SORTS };

static const char *const sort_names[SORTS] = {"data-centre NVMe", "consumer NVMe", "cloud volume"};

struct day {
	uint64_t ios, pages;
	size_t listed;
	struct page {
		int second, phase_began;
		struct description load;
	} list[LISTED_PAGES];
};

struct days {
	const struct batch *batch;
	struct day *days;
};

static enum sort sort_of(uint64_t seed)
{
	return (enum sort)(seed % SORTS);
}

static struct sim_disk disk_of(struct draw *draw, enum sort sort)
{
	if (sort == DATA_CENTRE)
		return draw_data_centre_nvme(draw, between(draw, FASTEST_SERVICE, 150e-6));
	if (sort == CONSUMER)
		return draw_consumer_nvme(draw, between(draw, 40e-6, 150e-6));
	struct sim_disk disk = draw_cloud_volume(draw, between(draw, 0.2e-3, 4e-3));

	draw_wander(draw, &disk, WANDER_MOST);
	return disk;
}

static void count_io(void *context, const struct io *io)
{
	((struct day *)context)->ios++;
}

static void run_day(void *context, size_t index)
{
	const struct days *days = context;
	uint64_t seed = days->batch->seed + index;
	struct draw draw = draw_new(seed, DAYS_STREAM, (double)days->batch->most_iops);
	struct sim_disk disk = disk_of(&draw, sort_of(seed));
	struct simulator sim = simulator_new(random_next(&draw.random), false);
	struct day *day = &days->days[index];

	sim.observer = (struct sim_observer){.see = count_io, .context = day};
	sim.trace = days->batch->trace;
	for (int second = 0; second < DAY_S; second += sim.phase.seconds) {
		struct sim_phase phase = day_load_draw(&draw, &disk);

		phase.seconds = (int)min_i64(phase.seconds, DAY_S - second);
		struct outcome outcome = simulate(&sim, &phase);
		day->pages += (uint64_t)outcome.events;
		if (outcome.events && day->listed < LISTED_PAGES)
			day->list[day->listed++] = (struct page){.second = second + outcome.delay_s,
								 .phase_began = second,
								 .load = describe_phase(&phase)};
	}
	simulator_free(&sim);
}

static void list_pages(const struct day *day, uint64_t seed)
{
	for (const struct page *page = day->list; page < day->list + day->listed; page++)
		printf("    seed %" PRIu64 ": paged at %d s. From %d s: %s\n", seed, page->second,
		       page->phase_began, page->load.text);
	if (day->pages > day->listed)
		printf("    seed %" PRIu64 ": and %" PRIu64 " more\n", seed,
		       day->pages - day->listed);
}

/* Of all the days, if `sort` is SORTS. */
static void report_sort(const struct days *days, enum sort sort, json_object *row)
{
	const struct batch *batch = days->batch;
	uint64_t count = 0, ios = 0, pages = 0, days_paged = 0;

	for (size_t d = 0; d < batch->cases; d++) {
		if (sort != SORTS && sort != sort_of(batch->seed + d))
			continue;
		count++;
		ios += days->days[d].ios;
		pages += days->days[d].pages;
		days_paged += days->days[d].pages > 0;
	}
	printf("%-20s %6" PRIu64 " %14s %6" PRIu64 " %11" PRIu64 "\n",
	       sort == SORTS ? "all" : sort_names[sort], count, format_count(ios).text, pages,
	       days_paged);
	for (size_t d = 0; batch->list && d < batch->cases; d++)
		if (sort == sort_of(batch->seed + d))
			list_pages(&days->days[d], batch->seed + d);
	json_put_count(row, "days", count);
	json_put_count(row, "ios", ios);
	json_put_count(row, "pages", pages);
	json_put_count(row, "days_paged", days_paged);
}

int days_run(struct batch *batch, json_object *result, struct error *err)
{
	struct days days = {.batch = batch, .days = batch_array(batch->cases, sizeof(struct day))};
	int status = batch_run(batch, batch->cases, run_day, &days, err);

	if (status == 0) {
		json_object *sorts = json_object_new_object();

		printf("%-20s %6s %14s %6s %11s\n", "HEALTHY DISK", "DAYS", "I/OS", "PAGES",
		       "DAYS PAGED");
		for (enum sort sort = 0; sort < SORTS; sort++) {
			json_object *row = json_object_new_object();

			report_sort(&days, sort, row);
			json_object_object_add(sorts, sort_names[sort], row);
		}
		report_sort(&days, SORTS, result);
		json_object_object_add(result, "disks", sorts);
	}
	free(days.days);
	return status;
}
