/* The simulated NVMe drive must behave as real ones do, or the benchmarks on it mean nothing. */
#include <math.h>

#include "bench/sim/models.h"
#include "tests/support/support.h"

static struct nvme_spec spec;
static struct nvme_drive drive;
static struct random chance;
static double now;

static void set_up(void)
{
	spec = (struct nvme_spec){.dies = 32,
				  .read = 80e-6,
				  .write = 10e-6,
				  .link_speed = 4e9,
				  .buffer_bytes = 16 << 20,
				  .program_speed = 1e9,
				  .suspend = 100e-6};
	nvme_prepare(&drive, &spec);
}

TestSuite(sim_nvme, .init = set_up);

/* Returns how long it takes. The clock stands still. */
static double send(enum io_op op, uint32_t bytes, bool sequential)
{
	struct nvme_command command = {
		.op = op, .bytes = bytes, .sequential = sequential, .start = now, .slower = 1};

	return nvme_serve(&drive, &spec, &command, &chance) - now;
}

/* One after another. */
static double mean_of(int count, enum io_op op, uint32_t bytes, bool sequential)
{
	double began = now;

	for (int i = 0; i < count; i++)
		now += send(op, bytes, sequential);
	return (now - began) / count;
}

static double write_speed(int megabytes, bool sequential)
{
	return (1 << 20) / mean_of(megabytes, IO_WRITE, 1 << 20, sequential);
}

static void about(double value, double expected)
{
	cr_assert(fabs(value / expected - 1) < 0.15, "%g is not about %g", value, expected);
}

Test(sim_nvme, writes_and_sequential_reads_are_far_quicker_than_random_reads)
{
	about(mean_of(100, IO_READ, 4096, false), 80e-6);
	about(mean_of(100, IO_READ, 4096, true), 11e-6);
	about(mean_of(100, IO_WRITE, 4096, false), 11e-6);
}

Test(sim_nvme, the_dies_read_in_parallel_and_share_the_link)
{
	double last = 0;

	for (int i = 0; i < 32000; i++)
		last = fmax(last, send(IO_READ, 4096, false));
	about(last, 1000 * spec.read);
	now += last;
	for (int i = 0; i < 100; i++)
		last = send(IO_READ, 1 << 20, true);
	about(last, (100 << 20) / spec.link_speed);
}

Test(sim_nvme, buffered_writes_delay_reads_after_they_have_ended)
{
	cr_assert_gt(write_speed(15, false), 3e9);
	cr_assert_gt(mean_of(50, IO_READ, 4096, false), 1.7 * spec.read);
	now += 0.02;
	about(mean_of(50, IO_READ, 4096, false), spec.read);
}

Test(sim_nvme, garbage_collection_slows_random_writes_once_the_free_blocks_are_gone)
{
	spec.amplification = 4;
	spec.free_bytes = 1000 << 20;
	about(write_speed(900, false), 1e9);
	write_speed(1200, false);
	about(write_speed(500, false), 250e6);
	about(write_speed(1000, true), 1e9);
}

Test(sim_nvme, an_slc_cache_fills_and_empties_again_when_idle)
{
	spec.slc_bytes = 1000 << 20;
	spec.slc_speed = 3e9;
	for (int round = 0; round < 2; round++) {
		about(write_speed(1000, true), 3e9);
		about(write_speed(1000, true), 1e9);
		now += 10;
	}
}

Test(sim_nvme, a_flush_waits_for_dirty_data_only_without_power_loss_protection)
{
	write_speed(10, false);
	about(send(IO_FLUSH, 0, false), spec.write);
	spec.flush = 2e-3;
	about(mean_of(1, IO_FLUSH, 0, false), 10e-3);
	send(IO_WRITE, 4096, false);
	about(send(IO_FLUSH, 0, false), spec.flush);
}

Test(sim_nvme, writes_wait_for_a_large_discard)
{
	spec.discard_speed = 1e10;
	about(send(IO_DISCARD, 1000000000, false), 0.1);
	about(send(IO_WRITE, 4096, false), 0.1);
}

Test(sim_nvme, the_longer_it_was_idle_the_longer_it_takes_to_wake)
{
	const double idle[] = {0.09, 0.11, 2.1}, takes[] = {80e-6, 5e-3, 40e-3};

	spec.wake[0] = takes[1];
	spec.wake[1] = takes[2];
	for (int i = 0; i < 3; i++) {
		now += idle[i];
		about(mean_of(1, IO_READ, 4096, false), takes[i]);
		about(mean_of(1, IO_READ, 4096, false), spec.read);
	}
}

Test(sim_nvme, a_bad_die_slows_its_share_of_reads_and_a_lost_cache_every_write)
{
	spec.bad_die = 33;
	about(mean_of(20000, IO_READ, 4096, false), 2 * spec.read);
	spec.write_through = 1e-3;
	cr_assert_geq(mean_of(100, IO_WRITE, 4096, false), 1e-3);
}

Test(sim_nvme, a_scale_multiplies_every_time)
{
	double took[2];

	for (int scaled = 0; scaled < 2; scaled++) {
		spec = nvme_scaled(nvme_models[0].spec, scaled ? 10 : 1);
		drive = (struct nvme_drive){0};
		chance.state = 1;
		now = 0;
		nvme_prepare(&drive, &spec);
		for (int i = 0; i < 3000; i++)
			mean_of(1, (enum io_op)(i % 4), 1 << 18, false);
		took[scaled] = now;
	}
	cr_assert_float_eq(took[1] / took[0], 10, 0.01);
}
