/* Reading the board and choosing by it: no lock, no system call, and no write to shared memory. */
#include <time.h>

#include "client/handle.h"

/*
 * When no replica will take a read, a slow verdict counts as this many quarter doublings of wait.
 */
#define SLOW_PENALTY 8
#define HALF_THE_WAIT 4

struct reading {
	struct board_verdict verdict;
	int64_t age_ns, threshold_ns;
};

static const struct reading nothing = {{.share = BOARD_FULL_SHARE}, -1, 0};

static int64_t now_on(const struct blkcast *client)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec -
	       (client ? client->clock_offset_ns : 0);
}

static struct reading read_slot(const struct board_slot *slot, int64_t now_ns)
{
	struct board_verdict verdict =
		board_unpack(atomic_load_explicit(&slot->verdict, memory_order_acquire));
	/* Signed, since the agent may have written after we read the clock. */
	int64_t age_us = (int64_t)(((uint64_t)now_ns / 1000 - verdict.time_us) << 24) >> 24;

	if (verdict.state > BLKCAST_SLOW || age_us > BOARD_STALE_NS / 1000 ||
	    age_us < -BOARD_STALE_NS / 1000)
		return nothing;
	return (struct reading){verdict, age_us > 0 ? age_us * 1000 : 0,
				atomic_load_explicit(&slot->threshold_ns, memory_order_relaxed)};
}

static int64_t larger(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static struct reading worse(struct reading a, struct reading b)
{
	if (a.verdict.state != BLKCAST_SLOW && b.verdict.state != BLKCAST_FAST)
		a.verdict.state = b.verdict.state;
	a.verdict.share = a.verdict.share < b.verdict.share ? a.verdict.share : b.verdict.share;
	a.verdict.wait = (unsigned)larger(a.verdict.wait, b.verdict.wait);
	a.verdict.lasting |= b.verdict.lasting;
	return (struct reading){a.verdict, larger(a.age_ns, b.age_ns),
				larger(a.threshold_ns, b.threshold_ns)};
}

static inline struct reading read_disk(const struct blkcast *client, struct blkcast_disk disk,
				       int64_t now_ns)
{
	if (!client)
		return nothing;
	const struct board *board = client->board;
	uint64_t generation = atomic_load_explicit(&board->generation, memory_order_acquire);
	int64_t heartbeat_ns = atomic_load_explicit(&board->heartbeat_ns, memory_order_relaxed);
	if (atomic_load_explicit(&board->format, memory_order_relaxed) != BOARD_FORMAT ||
	    generation % 2 || heartbeat_ns < now_ns - BOARD_STALE_NS ||
	    heartbeat_ns > now_ns + BOARD_STALE_NS)
		return nothing;

	uint32_t device = board_device(disk.device), first = board_first_link(device);
	struct reading result = nothing;
	bool found = false;
	for (uint32_t i = 0; i < BOARD_LINKS; i++) {
		uint64_t link = atomic_load_explicit(&board->links[(first + i) % BOARD_LINKS],
						     memory_order_acquire);

		if (!link)
			break;
		if (link >> 32 != device)
			continue;
		/* A number past the slots stands for a disk that is not traced. */
		struct reading part = (uint32_t)link < BOARD_SLOTS
					      ? read_slot(&board->slots[(uint32_t)link], now_ns)
					      : nothing;
		result = found ? worse(result, part) : part;
		found = true;
	}
	return atomic_load_explicit(&board->generation, memory_order_relaxed) == generation
		       ? result
		       : nothing;
}

enum blkcast_state blkcast_read(const struct blkcast *client, struct blkcast_disk disk,
				struct blkcast_verdict *verdict)
{
	struct reading reading = read_disk(client, disk, now_on(client));

	if (verdict)
		*verdict =
			(struct blkcast_verdict){reading.verdict.state, reading.verdict.lasting,
						 (double)reading.verdict.share / BOARD_FULL_SHARE,
						 reading.age_ns, reading.threshold_ns};
	return reading.verdict.state;
}

/* The clock is the only state. Its last digits differ between readers, which keeps them apart. */
static uint32_t roll(uint64_t *dice)
{
	*dice = (*dice ^ *dice >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + 1;
	return (uint32_t)((*dice ^ *dice >> 31) * UINT64_C(0x94d049bb133111eb) >> 32);
}

static bool admits(struct reading reading, uint64_t *dice)
{
	return reading.verdict.share >= BOARD_FULL_SHARE ||
	       roll(dice) % BOARD_FULL_SHARE < reading.verdict.share;
}

int blkcast_admit(const struct blkcast *client, struct blkcast_disk disk)
{
	int64_t now_ns = now_on(client);
	uint64_t dice = (uint64_t)now_ns;

	return admits(read_disk(client, disk, now_ns), &dice);
}

static unsigned cost_of(struct reading reading)
{
	return reading.verdict.wait + (reading.verdict.state == BLKCAST_SLOW ? SLOW_PENALTY : 0);
}

/*
 * A weighted draw, one candidate at a time. A replica with twice the wait gets a quarter of the
 * reads.
 */
struct draw {
	size_t winner;
	double total;
};

static void enter(struct draw *draw, size_t index, struct reading reading, uint64_t *dice)
{
	unsigned halvings = cost_of(reading) / 2;
	double root = 1 / (double)(UINT64_C(1) << (halvings / 4));
	double weight = root * root * root * root / (1 << halvings % 4);

	draw->total += weight;
	if (roll(dice) * 0x1p-32 * draw->total < weight)
		draw->winner = index;
}

/*
 * An even draw among the replicas other than `skip` that take the read, so that they share what it
 * sheds. If none does, `count`, and the rest have been entered in `last_resort`.
 */
static size_t pick_other(const struct blkcast *client, const struct blkcast_disk *replicas,
			 size_t count, size_t skip, int64_t now_ns, uint64_t *dice,
			 struct draw *last_resort)
{
	size_t winner = count, takers = 0;

	for (size_t i = 0; i < count; i++) {
		if (i == skip)
			continue;
		struct reading reading = read_disk(client, replicas[i], now_ns);
		if (!admits(reading, dice))
			enter(last_resort, i, reading, dice);
		else if (roll(dice) % ++takers == 0)
			winner = i;
	}
	return winner;
}

size_t blkcast_pick(const struct blkcast *client, const struct blkcast_disk *replicas, size_t count,
		    size_t preferred)
{
	if (count < 2)
		return 0;
	if (preferred >= count)
		preferred %= count;
	int64_t now_ns = now_on(client);
	uint64_t dice = (uint64_t)now_ns;
	struct reading reading = read_disk(client, replicas[preferred], now_ns);
	if (admits(reading, &dice))
		return preferred;

	struct draw last_resort = {preferred, 0};
	enter(&last_resort, preferred, reading, &dice);
	size_t other = pick_other(client, replicas, count, preferred, now_ns, &dice, &last_resort);
	return other < count ? other : last_resort.winner;
}

int64_t blkcast_hedge_delay_ns(const struct blkcast *client, struct blkcast_disk disk)
{
	struct reading reading = read_disk(client, disk, now_on(client));

	if (reading.verdict.state == BLKCAST_UNKNOWN || reading.threshold_ns <= 0)
		return -1;
	return reading.verdict.state == BLKCAST_SLOW ? 0 : reading.threshold_ns;
}

size_t blkcast_pick_hedge(const struct blkcast *client, const struct blkcast_disk *replicas,
			  size_t count, size_t first)
{
	int64_t now_ns = now_on(client);
	uint64_t dice = (uint64_t)now_ns;
	struct draw last_resort = {first, 0};
	size_t other = pick_other(client, replicas, count, first, now_ns, &dice, &last_resort);

	if (other < count)
		return other;
	/*
	 * A second read risks little, so one that is being eased back in will do, or a less slow
	 * one.
	 */
	other = last_resort.winner;
	if (other == first)
		return first;
	struct board_verdict second = read_disk(client, replicas[other], now_ns).verdict;
	unsigned first_wait =
		first < count ? read_disk(client, replicas[first], now_ns).verdict.wait : 0;
	return second.state != BLKCAST_SLOW || second.wait + HALF_THE_WAIT <= first_wait ? other
											 : first;
}
