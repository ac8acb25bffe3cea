#include "model/stall/ledger.h"

#include <string.h>

#define ENTRIES_FOR_PROCESSES (SLICE_ENTRIES * 5 / 8)
#define MOST_WAITED_NS (INT64_MAX / 4 / SLICE_WAITERS) /* so that their sum cannot overflow */
#define ENTRIES_FOR_OWNERS (SLICE_ENTRIES - (IO_DISCARD + 1))

void ledger_begin(struct ledger *ledger, int64_t now_ns)
{
	memset(ledger->places, 0, sizeof(ledger->places));
	memset(&ledger->slice, 0, offsetof(struct slice, entries));
	ledger->slice.start_ns = now_ns;
	ledger->slice.least_late_ahead = UINT16_MAX;
}

/* NULL if it is not there, and the slice already has `most` entries. */
static struct slice_entry *find(struct ledger *ledger, uint32_t owner, uint32_t pid, uint8_t op,
				size_t most)
{
	struct slice *slice = &ledger->slice;
	size_t at = ((owner * 0x9e3779b1U + pid) * 4 + op) * 0x85ebca6bU >> 16;

	for (; ledger->places[at % sizeof(ledger->places)]; at++) {
		struct slice_entry *entry =
			&slice->entries[ledger->places[at % sizeof(ledger->places)] - 1];

		if (entry->pid == pid && entry->owner == owner && entry->op == op)
			return entry;
	}
	if (slice->count >= most)
		return NULL;
	slice->entries[slice->count] = (struct slice_entry){owner, pid, op};
	ledger->places[at % sizeof(ledger->places)] = (uint8_t)++slice->count;
	return &slice->entries[slice->count - 1];
}

static struct slice_entry *entry_for(struct ledger *ledger, const struct io *io)
{
	struct slice_entry *entry = find(ledger, io->owner, io->pid, io->op, ENTRIES_FOR_PROCESSES);

	if (!entry)
		entry = find(ledger, io->owner, 0, io->op, ENTRIES_FOR_OWNERS);
	return entry ? entry : find(ledger, 0, 0, io->op, SLICE_ENTRIES);
}

void ledger_issue(struct ledger *ledger, const struct io *io)
{
	struct slice_entry *entry = entry_for(ledger, io);

	entry->issued++;
	entry->bytes += io->bytes;
}

static void count_late(struct slice_entry *entry, const struct io *io, int64_t typical_ns)
{
	int64_t end_ns = io->issue_ns + io->latency_ns, start_ns = end_ns - io_time_ns(io);

	if (!entry->late++)
		entry->first_late_ns = entry->last_late_ns = start_ns;
	entry->lost_ns += max_i64(io_time_ns(io) - typical_ns, 0);
	/* One that began before all the others, and ends after them, covers them. */
	if (start_ns <= entry->first_late_ns) {
		entry->first_late_ns = start_ns;
		entry->late_ns = end_ns - start_ns;
	} else {
		entry->late_ns += max_i64(end_ns - max_i64(start_ns, entry->last_late_ns), 0);
	}
	entry->last_late_ns = max_i64(end_ns, entry->last_late_ns);
}

static bool is_slow(const struct threshold *threshold, const struct io *io)
{
	int64_t slow_ns = io_moves_data(io) ? threshold_for(threshold, io->op, io->bytes) : 0;

	return slow_ns && io->latency_ns > slow_ns;
}

void ledger_end(struct ledger *ledger, const struct io *io)
{
	if (io->outcome == IO_LOST || io->outcome == IO_UNFINISHED)
		return;
	struct slice *slice = &ledger->slice;
	struct slice_entry *entry = entry_for(ledger, io);
	size_t class = typical_class(io);
	int64_t time_ns = io_time_ns(io), typical_ns = ledger->typical.time_ns[class];
	uint16_t ahead = io->ahead == IO_AHEAD_ASLEEP ? 0 : io->ahead;
	bool failed = io->outcome == IO_ERROR && io->op != IO_DISCARD;

	entry->ended++;
	entry->failed += failed;
	entry->slow += is_slow(&ledger->threshold, io);
	entry->time_ns += time_ns;
	entry->wait_ns += time_ns - io->latency_ns;
	entry->worst_ns = max_i64(entry->worst_ns, time_ns);
	slice->failovers += io->outcome == IO_FAILOVER;
	slice->ahead_sum += ahead;
	if (io->outcome == IO_OK) {
		slice->moved += io_moves_data(io);
		slice->moved_bytes += io_moves_data(io) ? io->bytes : 0;
		slice->samples[class].count++;
		slice->samples[class].log_sum += typical_log(time_ns);
		slice->samples[class].sum_ns += time_ns;
	}
	if (time_ns <= typical_late_ns(typical_ns) && !failed) {
		entry->usual_ns += typical_ns ? ledger->typical.mean_ns[class] : time_ns;
		return;
	}
	entry->usual_ns += ledger->typical.mean_ns[class];
	count_late(entry, io, typical_ns);
	slice->held_back += !failed && io->latency_ns <= typical_late_ns(typical_ns);
	if (ahead < slice->least_late_ahead)
		slice->least_late_ahead = ahead;
}

static struct slice_waiter *waiter_for(struct slice_waiters *waiters, const struct io *io)
{
	for (struct slice_waiter *at = waiters->each; at < waiters->each + waiters->count; at++)
		if (at->owner == io->owner && at->pid == io->pid && at->op == io->op)
			return at;
	if (waiters->count < SLICE_WAITERS - 1)
		waiters->each[waiters->count] = (struct slice_waiter){io->owner, io->pid, io->op};
	if (waiters->count < SLICE_WAITERS)
		waiters->count++;
	return &waiters->each[waiters->count - 1];
}

void ledger_wait(struct ledger *ledger, const struct io *io, int64_t now_ns)
{
	int64_t age_ns = now_ns - io->issue_ns + io->wait_us * NS_PER_US,
		typical_ns = ledger->typical.time_ns[typical_class(io)];

	if (age_ns < max_i64(SLICE_NS, typical_late_ns(typical_ns)))
		return;
	struct slice_waiter *waiter = waiter_for(&ledger->slice.waiters, io);
	waiter->ios++;
	if (__builtin_add_overflow(waiter->lost_ns, age_ns, &waiter->lost_ns) ||
	    waiter->lost_ns > MOST_WAITED_NS)
		waiter->lost_ns = MOST_WAITED_NS;
	waiter->worst_ns = max_i64(waiter->worst_ns, age_ns);
}

const struct slice *ledger_close(struct ledger *ledger, struct slice_end end)
{
	ledger->slice.end = end;
	return &ledger->slice;
}
