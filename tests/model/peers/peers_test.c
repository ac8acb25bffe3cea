#include "model/peers/peers.h"

#include <math.h>

#include "base/random.h"
#include "model/peers/drive_model.h"
#include "model/peers/record_file.h"
#include "tests/support/support.h"

#define MOST_DISKS 40

/* A made-up host. Each disk serves `capacity` bytes a second as an M/M/1 queue. */
struct host {
	size_t count;
	struct made_up_disk {
		struct peer peer;
		double bytes_per_s, slowness, io_bytes, read_share;
		double spike_share, cap;
		double flagged_hours; /* when it first was, or 0 */
	} disks[MOST_DISKS];
	double capacity, noise, load_noise;
	int64_t now_s, interval_s;
	struct random random;
};

static struct host host;

static void make_host(size_t count, uint64_t seed)
{
	host = (struct host){
		count,		 .capacity = 1e9, .noise = 0.1, .load_noise = 0.3, .interval_s = 15,
		.random = {seed}};
	for (size_t i = 0; i < count; i++)
		host.disks[i] = (struct made_up_disk){.bytes_per_s = 2e7, 1, NAN, NAN, .cap = 1e18};
}

static double jitter(double share)
{
	return 1 + share * (2 * random_unit(&host.random) - 1);
}

static struct peer_sample sample_of(const struct made_up_disk *disk)
{
	double load = fmin(disk->cap, disk->bytes_per_s * jitter(host.load_noise));
	double latency_ns =
		1e5 * disk->slowness * jitter(host.noise) / fmax(0.01, 1 - load / host.capacity);

	if (random_unit(&host.random) < disk->spike_share)
		latency_ns *= 100;
	return (struct peer_sample){(float)load, load ? (float)latency_ns : NAN,
				    (float)(load / disk->io_bytes), (float)disk->read_share};
}

static void pass_hours(double hours)
{
	for (int64_t until_s = host.now_s + (int64_t)(hours * 3600); host.now_s < until_s;) {
		struct peer *group[MOST_DISKS];

		host.now_s += host.interval_s;
		for (size_t i = 0; i < host.count; i++) {
			group[i] = &host.disks[i].peer;
			peer_add(group[i], host.now_s, sample_of(&host.disks[i]));
		}
		if (peers_step_end(host.now_s + host.interval_s) == peers_step_end(host.now_s))
			continue;
		peers_judge(&PEERS_DEFAULTS, group, host.count, peers_step_end(host.now_s));
		for (struct made_up_disk *disk = host.disks; disk < host.disks + host.count; disk++)
			if (disk->peer.record.slow && !disk->flagged_hours)
				disk->flagged_hours = (double)host.now_s / 3600;
	}
}

/* A bit for each disk. */
static uint64_t ever_flagged(void)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < host.count; i++)
		bits |= (uint64_t)(host.disks[i].flagged_hours > 0) << i;
	return bits;
}

static double ratio_of(size_t disk)
{
	return peer_ratio(&host.disks[disk].peer, host.now_s);
}

Test(peers, a_mildly_slow_disk_is_found_in_any_group_and_at_any_interval)
{
	static const int64_t intervals_s[] = {1, 15, 60, 70, 300};
	static const size_t counts[] = {3, 4, 12, MOST_DISKS};

	for (size_t i = 0; i < 20; i++) {
		make_host(counts[i % 4], i);
		host.interval_s = intervals_s[i % 5];
		host.load_noise = 0.1;
		host.disks[1].slowness = 1.4;
		pass_hours(4);
		cr_assert_eq(ever_flagged(), 2, "case %zu", i);
		cr_assert(host.disks[1].flagged_hours >= 1.49 && host.disks[1].flagged_hours < 2.5);
		cr_assert_float_eq(ratio_of(1), 1.4, 0.12);
		cr_assert_float_eq(ratio_of(0), 1, 0.2);
	}
}

Test(peers, several_slow_disks_do_not_hide_one_another)
{
	make_host(12, 1);
	host.disks[0].slowness = 1.3;
	host.disks[1].slowness = 2;
	host.disks[2].slowness = 50;
	pass_hours(3);
	cr_assert_eq(ever_flagged(), 7);
}

Test(peers, one_fast_disk_does_not_make_the_others_slow)
{
	for (size_t count = 3; count < 7; count++) {
		make_host(count, count);
		host.disks[0].slowness = 0.3;
		pass_hours(12);
		cr_assert_eq(ever_flagged(), 0);
	}
}

Test(peers, spikes_an_hours_scrub_and_a_slow_host_flag_nothing)
{
	make_host(8, 1);
	host.disks[0].spike_share = 0.2;
	host.disks[1].slowness = 1.05;
	for (int day = 0; day < 4; day++) {
		host.disks[2].slowness = 100;
		pass_hours(1);
		host.disks[2].slowness = 1;
		pass_hours(3);
	}
	for (size_t i = 0; i < host.count; i++)
		host.disks[i].slowness *= 10;
	pass_hours(6);
	cr_assert_eq(ever_flagged(), 0);
}

Test(peers, disks_that_differ_widely_need_a_wider_gap)
{
	make_host(12, 1);
	for (size_t i = 0; i < host.count; i++)
		host.disks[i].slowness = pow(1.06, (double)i);
	pass_hours(12);
	cr_assert_eq(ever_flagged(), 0);
	host.disks[0].slowness = 3;
	pass_hours(3);
	cr_assert_eq(ever_flagged(), 1);
}

Test(peers, no_spread_of_load_flags_a_healthy_disk_even_near_saturation)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		make_host(3 + seed % 10, seed);
		double busiest = (0.2 + 0.7 * random_unit(&host.random)) * host.capacity;
		double range = pow(30, random_unit(&host.random));

		host.load_noise = 0.05 + 0.25 * random_unit(&host.random);
		/* One hot disk, or loads that are all different. */
		for (size_t i = 0; i < host.count; i++)
			host.disks[i].bytes_per_s =
				busiest / pow(range, seed % 2 ? i > 0 : random_unit(&host.random));
		pass_hours(6);
		cr_assert_eq(ever_flagged(), 0, "seed %d: %.2f busy, range %.2f, noise %.2f",
			     (int)seed, busiest / host.capacity, range, host.load_noise);
	}
}

Test(peers, a_disk_that_pays_for_its_last_hours_load_is_not_slow)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		make_host(12, seed);
		host.interval_s = PEERS_STEP_S;
		host.load_noise = 0.6;
		host.disks[0].bytes_per_s *= 1.4;
		host.disks[0].slowness = 1.35;
		pass_hours(12);
		cr_assert_eq(ever_flagged(), 0);
	}
}

Test(peers, a_busy_disk_that_is_held_at_a_cap_is_not_judged)
{
	make_host(6, 1);
	host.disks[0].bytes_per_s = 1e8;
	host.disks[0].cap = 4e7;
	host.disks[0].slowness = 30;
	pass_hours(6);
	cr_assert_eq(ever_flagged(), 0);
	cr_assert(isnan(ratio_of(0)));
}

Test(peers, a_slow_disk_is_found_whether_it_is_busier_or_idler)
{
	static const struct {
		double load, slowness;
	} cases[] = {{0.5, 1.3}, {0.1, 10}, {1.3, 2}, {2, 5}};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		make_host(8, i);
		host.disks[0].bytes_per_s *= cases[i].load;
		host.disks[0].slowness = cases[i].slowness;
		pass_hours(3);
		cr_assert_eq(ever_flagged(), 1, "case %zu", i);
	}
	make_host(12, 1);
	for (size_t i = 0; i < host.count; i++)
		host.disks[i].bytes_per_s = 5e7 * pow(1.25, (double)i);
	host.disks[3].slowness = 1.5;
	pass_hours(3);
	cr_assert_eq(ever_flagged(), 8);
}

Test(peers, other_work_is_not_slowness)
{
	make_host(12, 1);
	for (size_t i = 0; i < host.count; i++) {
		host.disks[i].io_bytes = 16384;
		host.disks[i].read_share = 0.5;
		host.disks[i].slowness = i < 4 ? 1.7 : 1;
	}
	host.disks[0].io_bytes *= 8;
	host.disks[1].io_bytes *= 1.8;
	host.disks[2].read_share = 1;
	host.disks[3].bytes_per_s /= 50;
	pass_hours(6);
	cr_assert_eq(ever_flagged(), 0);
}

Test(peers, nothing_is_said_with_one_peer_or_little_io)
{
	for (size_t count = 2; count <= 3; count++) {
		make_host(count, 1);
		host.disks[0].slowness = 10;
		for (size_t i = 0; count == 3 && i < count; i++)
			host.disks[i].bytes_per_s = 10000;
		pass_hours(6);
		cr_assert_eq(ever_flagged(), 0);
		cr_assert(isnan(ratio_of(0)) && isnan(ratio_of(1)));
	}
}

Test(peers, a_flag_is_cleared_by_hours_of_health_and_not_by_idleness)
{
	make_host(6, 1);
	struct made_up_disk *disk = &host.disks[0];

	disk->slowness = 2;
	pass_hours(24);
	disk->bytes_per_s = host.disks[1].bytes_per_s = 0;
	pass_hours(6);
	cr_assert(disk->peer.record.slow);
	cr_assert_float_eq(ratio_of(0), 2, 0.15);
	cr_assert(isnan(ratio_of(1)));
	disk->bytes_per_s = 2e5;
	pass_hours(6);
	cr_assert(disk->peer.record.slow, "a trickle of I/O that is still slow clears nothing");

	disk->bytes_per_s = 2e7;
	disk->slowness = 1;
	pass_hours(1.25);
	cr_assert(disk->peer.record.slow);
	pass_hours(0.75);
	cr_assert_not(disk->peer.record.slow);
}

Test(peers, any_figures_leave_the_record_finite)
{
	static const float odd[] = {0, 1e-30F, 1, 4e4F, 1e7F, 1e7F, 1e18F, NAN, INFINITY};

	make_host(8, 1);
	for (int64_t step = 1; step < 2000; step++) {
		struct peer *group[MOST_DISKS];

		for (size_t i = 0; i < host.count; i++) {
			float drawn[4];

			for (size_t j = 0; j < COUNT_OF(drawn); j++)
				drawn[j] = odd[random_below(&host.random, COUNT_OF(odd))];
			group[i] = &host.disks[i].peer;
			peer_add(group[i], step * PEERS_STEP_S,
				 (struct peer_sample){drawn[0], drawn[1], drawn[2], drawn[3]});
		}
		peers_judge(&PEERS_DEFAULTS, group, host.count, step * PEERS_STEP_S);
		const struct peer_record *record = &group[0]->record;
		cr_assert(isfinite(record->evidence + record->log_ratio + record->scatter +
				   record->load_variance + record->covariance));
	}
}

Test(peers, a_record_is_stored_whole_and_damage_is_refused, .init = enter_scratch,
     .fini = leave_scratch)
{
	struct peer_record loaded;
	struct error err;
	size_t size;

	assert_ok(peer_record_save(&(struct peer_record){true, 0.5F, 2, 3, 4, 5, 6}, "file", &err));
	assert_ok(peer_record_load(&loaded, "file", &err));
	cr_assert(loaded.slow && loaded.evidence == 0.5F && loaded.steps == 2 &&
		  loaded.log_ratio == 3 && loaded.scatter == 4 && loaded.load_variance == 5 &&
		  loaded.covariance == 6);
	char *bytes = read_file("file", &size);
	bytes[size - 3] ^= 1;
	write_file("file", bytes, size);
	free(bytes);
	assert_fails(peer_record_load(&loaded, "file", &err) < 0, "file: ");
}

Test(peers, volumes_have_no_peers_and_a_clouds_local_drives_do)
{
	static const char *const volumes[] = {"",
					      "MSFT NVMe Accelerator v1.0",
					      "MSFT_NVMe_Accelerator_v1.0",
					      "Virtual Disk",
					      "Amazon Elastic Block Store",
					      "Amazon_Elastic_Block_Store",
					      "nvme_card-pd",
					      "PersistentDisk",
					      "Alibaba Cloud Elastic Block Storage",
					      "BlockVolume",
					      "Volume",
					      "QEMU HARDDISK",
					      "LOGICAL VOLUME",
					      "PERC H730P Mini",
					      "MR9361-8i",
					      "LUN C-Mode"};
	static const char *const drives[] = {"Amazon EC2 NVMe Instance Storage",
					     "Microsoft NVMe Direct Disk v2",
					     "nvme_card",
					     "nvme_card1",
					     "EphemeralDisk",
					     "ST4000DM000-1F21",
					     "SAMSUNG MZQL23T8HCLS-00A07",
					     "INTEL_SSDSC2KB960G8"};

	for (size_t i = 0; i < COUNT_OF(volumes); i++)
		cr_assert_not(drive_model_names_hardware(volumes[i]), "%s", volumes[i]);
	for (size_t i = 0; i < COUNT_OF(drives); i++)
		cr_assert(drive_model_names_hardware(drives[i]), "%s", drives[i]);
}
