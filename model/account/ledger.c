#include "model/account/ledger.h"

#include <string.h>

#define ENTRIES_FOR_PROCESSES (SLICE_ENTRIES * 5 / 8)
#define ENTRIES_FOR_OWNERS (SLICE_ENTRIES - (IO_DISCARD + 1))

/* A drive programs what it has acknowledged within tens of milliseconds, and holds only so much. */
#define BUFFER_NS 50e6
#define MOST_UNFLUSHED_BYTES 0x1p28

/*
 * The longer a drive rests, the deeper it sleeps. Linux lets an NVMe drive save power after 100 ms,
 * in states that take up to 15 ms to leave. A hard disk stops after minutes, and spins up in 20 s.
 */
#define LEAST_REST_NS (100 * NS_PER_MS)
#define WAKING_SHARE 4 /* the rest, over the longest wake-up */
#define LONGEST_WAKING_NS (20 * NS_PER_S)
#define SLEEPLESS_RESTS                                                          \
	32 /* in a row and alike, which show that so long a rest brings no sleep \
	    */

#define UNKNOWN_LATE_NS 1e9 /* no disk takes this long over one I/O of any class */

void ledger_begin(struct ledger *ledger, int64_t now_ns)
{
	if (ledger->slice.entry_count)
		memset(ledger->entry_places, 0, sizeof(ledger->entry_places));
	memset(ledger->class_places, 0, sizeof(ledger->class_places));
	if (!ledger->slice.entries)
		ledger->last_event_ns = ledger->last_end_ns = now_ns;
	ledger->slice = (struct slice){
		.start_ns = now_ns, .entries = ledger->entries, .classes = ledger->classes};
}

/* NULL if it is not there, and the slice already has `most` entries. */
static struct slice_entry *find(struct ledger *ledger, uint32_t owner, uint32_t pid, uint8_t op,
				size_t most)
{
	size_t *count = &ledger->slice.entry_count;
	size_t at = ((owner * 0x9e3779b1U + pid) * 4 + op) * 0x85ebca6bU >> 16;
	uint8_t *place;

	while (*(place = &ledger->entry_places[at++ % sizeof(ledger->entry_places)])) {
		struct slice_entry *entry = &ledger->entries[*place - 1];

		if (entry->pid == pid && entry->owner == owner && entry->op == op)
			return entry;
	}
	if (*count >= most)
		return NULL;
	ledger->entries[*count] = (struct slice_entry){.owner = owner, .pid = pid, .op = op};
	*place = (uint8_t)++ * count;
	return &ledger->entries[*count - 1];
}

static struct slice_entry *entry_for(struct ledger *ledger, uint32_t owner, uint32_t pid,
				     uint8_t op)
{
	struct slice_entry *entry = find(ledger, owner, pid, op, ENTRIES_FOR_PROCESSES);

	if (!entry)
		entry = find(ledger, owner, 0, op, ENTRIES_FOR_OWNERS);
	return entry ? entry : find(ledger, 0, 0, op, SLICE_ENTRIES);
}

static void pass_time(struct ledger *ledger, int64_t now_ns)
{
	struct flow *flow = &ledger->slice.flow;
	double passed_ns = (double)max_i64(now_ns - ledger->last_event_ns, 0);

	flow->all.queued_ns += passed_ns * ledger->ahead;
	for (size_t kind = 0; kind < TRANSFER_KINDS; kind++)
		flow->of_kind[kind].queued_ns += passed_ns * ledger->met[MET_IOS + kind];
	flow->busy_ns += ledger->ahead ? passed_ns : 0;
	flow->writing_ns += ledger->in_flight[IO_WRITE] ? passed_ns : 0;
	ledger->last_event_ns = max_i64(now_ns, ledger->last_event_ns);
}

/* `sign` is 1 at the I/O's issue, and -1 at its end. */
static void count_in_flight(struct ledger *ledger, const struct io *io,
			    const struct ledger_note *note, int sign)
{
	size_t kind = note->class / CLASS_SIZES;

	ledger->ahead += (uint32_t)sign;
	ledger->in_flight[io->op] += (uint32_t)sign;
	ledger->last_was_issue = sign > 0;
	if (kind < TRANSFER_KINDS) {
		ledger->met[MET_IOS + kind] += sign;
		ledger->met[MET_BYTES + kind] += sign * (double)io->bytes;
	} else if (kind == ANY_FLUSH || note->class % CLASS_SIZES == CLASS_SIZES - 1) {
		ledger->met[MET_FLUSHING_NS] +=
			sign *
			(double)rintf(note->service_ns > 0 ? note->service_ns : note->work_ns);
	}
}

/* A rest is shorter by as much as the I/O before it was slow. */
static bool is_within(struct rest rest, struct rest longest)
{
	return rest.class == longest.class && rest.ns <= longest.ns &&
	       rest.ns > longest.ns - longest.ns / WAKING_SHARE;
}

/* What rests have shown holds only while the same job keeps its pace, but for one odd rest. */
static void note_rest(struct ledger *ledger, const struct io *io)
{
	struct rest rest = {.ns = io->issue_ns - ledger->last_end_ns,
			    .class = (uint8_t)class_of(kind_of_io(io), io->bytes)};
	bool shown = ledger->quick_rests >= SLEEPLESS_RESTS,
	     like = is_within(rest, ledger->longest_rest),
	     odd = !like && !is_within(ledger->longest_rest, rest);

	if (odd && (!shown || ledger->was_odd))
		ledger->quick_rests = 0;
	ledger->was_odd = odd;
	if (!like && ledger->quick_rests < SLEEPLESS_RESTS)
		ledger->longest_rest = rest;
	if (rest.ns >= LEAST_REST_NS && !(like && shown))
		ledger->awake_by_ns =
			io->issue_ns + min_i64(rest.ns / WAKING_SHARE, LONGEST_WAKING_NS);
}

static void note_load(struct ledger *ledger, int64_t now_ns, struct ledger_note *note)
{
	if (now_ns - ledger->faded_ns >= NS_PER_MS) {
		double *written = &ledger->met[MET_WRITTEN_BYTES];

		*written =
			*written < 1
				? 0
				: *written * exp((double)(ledger->faded_ns - now_ns) / BUFFER_NS);
		ledger->faded_ns = now_ns;
	}
	for (size_t i = 0; i < MET_COUNT; i++)
		note->met[i] = (float)ledger->met[i];
	note->met[MET_DISCARDING_NS] = (float)max_i64(ledger->discarding_until_ns - now_ns, 0);
	note->waking_ns = (float)max_i64(ledger->awake_by_ns - now_ns, 0);
	note->ahead = ledger->ahead;
}

static void note_price(const struct prices *prices, enum io_kind kind, uint32_t bytes,
		       struct ledger_note *note)
{
	float by_size_ns = (float)bytes * prices->rates.byte_ns[kind];

	note->class = (uint8_t)class_of(kind, bytes);
	note->met[MET_OWN_BYTES] = (float)bytes;
	note->due_ns = note->service_ns = prices_service_ns(prices, note->class, (float)bytes);
	note->work_ns =
		by_size_ns > prices->rates.io_ns[kind] ? by_size_ns : prices->rates.io_ns[kind];
	/* These have the drive to themselves, and a discard may go on after it is acknowledged. */
	if (kind >= TRANSFER_KINDS && note->service_ns > 0)
		note->work_ns = fmaxf(note->service_ns, kind == ANY_DISCARD ? by_size_ns : 0);
}

/* A flush makes everyone's data safe. What that costs is the work of whoever wrote most of it. */
static void pass_on_flush(struct ledger *ledger, const struct io *io, struct ledger_note *note)
{
	float own_ns = ledger->prices.service_ns[class_of(ANY_FLUSH, 1)],
	      more_ns = ledger->prices.service_ns[note->class] - own_ns;

	if (ledger->unflushed.bytes > 0 && own_ns > 0) {
		if (ledger->unflushed.owner != io->owner)
			note->due_ns = fminf(own_ns, note->service_ns);
		entry_for(ledger, ledger->unflushed.owner, ledger->unflushed.pid, IO_WRITE)
			->flushed_ns += fmaxf(more_ns, 0);
	}
	ledger->unflushed.bytes = ledger->unflushed.lead = 0;
}

void ledger_issue(struct ledger *ledger, const struct io *io, struct ledger_note *note)
{
	struct slice_entry *entry = entry_for(ledger, io->owner, io->pid, io->op);
	struct flow *flow = &ledger->slice.flow;

	pass_time(ledger, io->issue_ns);
	if (!ledger->ahead)
		note_rest(ledger, io);
	note_load(ledger, io->issue_ns, note);
	note_price(&ledger->prices, kind_of_io(io),
		   io->op == IO_FLUSH
			   ? (uint32_t)fmin(ledger->unflushed.bytes, MOST_UNFLUSHED_BYTES)
			   : io->bytes,
		   note);
	entry->issued++;
	entry->bytes += io->bytes;
	entry->sequential += io->order == IO_SEQUENTIAL;
	flow->all.arrivals++;
	flow->clumped += ledger->last_was_issue;
	flow->all.ahead += ledger->ahead;
	if (io_moves_data(io)) {
		flow->of_kind[kind_of_io(io)].arrivals++;
		flow->of_kind[kind_of_io(io)].ahead += ledger->met[MET_IOS + kind_of_io(io)];
	} else if (io->op == IO_FLUSH) {
		pass_on_flush(ledger, io, note);
	}
	count_in_flight(ledger, io, note, 1);
	if (io->op == IO_WRITE)
		ledger->met[MET_WRITTEN_BYTES] += io->bytes;
	else if (io->op == IO_DISCARD)
		ledger->discarding_until_ns =
			max_i64(ledger->discarding_until_ns,
				io->issue_ns + (int64_t)fmin((double)note->work_ns *
								     ledger->in_flight[IO_DISCARD],
							     LONGEST_WAKING_NS));
}

/* Boyer and Moore's majority vote, with weights. */
static void note_unflushed(struct ledger *ledger, const struct io *io)
{
	ledger->unflushed.bytes += io->bytes;
	ledger->unflushed.lead +=
		ledger->unflushed.owner == io->owner ? io->bytes : -(double)io->bytes;
	if (ledger->unflushed.lead < 0) {
		ledger->unflushed.lead = -ledger->unflushed.lead;
		ledger->unflushed.owner = io->owner;
	}
	if (ledger->unflushed.owner == io->owner)
		ledger->unflushed.pid = io->pid;
}

/* The logarithm to base 2, within 0.01. */
static float quick_log(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	float fraction = (float)(bits & 0x7fffff) * 0x1p-23F;
	return (float)(bits >> 23) - 127 + fraction * (1.346F - 0.346F * fraction);
}

static void add_to_class(struct ledger *ledger, const struct io *io, const struct ledger_note *note)
{
	uint8_t *place = &ledger->class_places[note->class];
	float latency_ns = (float)io->latency_ns + 1;

	if (!*place) {
		ledger->classes[ledger->slice.class_count] =
			(struct class_sums){.class = note->class};
		*place = (uint8_t)++ledger->slice.class_count;
	}
	struct class_sums *restrict sums = &ledger->classes[*place - 1];
	sums->ios++;
	sums->latency_ns += latency_ns;
	sums->log_latency += quick_log(latency_ns);
	for (size_t i = 0; i < MET_COUNT; i++)
		sums->met[i] += note->met[i];
	if (io_moves_data(io) && note->service_ns > 0)
		queue_fit_add(&ledger->slice.flow.fits[io->op], note->ahead,
			      latency_ns /
				      (note->service_ns + (float)(HOST_NOISE_NS / SLOW_RATIO)));
}

static double late_beyond_ns(const struct ledger_note *note)
{
	return note->due_ns > 0 ? slow_beyond_ns(note->due_ns) : UNKNOWN_LATE_NS;
}

/* The first I/O to end after a rest shows whether the drive was asleep, for all that came with it.
 */
static bool may_have_woken(struct ledger *ledger, const struct io *io,
			   const struct ledger_note *note)
{
	double latency_ns = (double)io->latency_ns;
	bool slow = note->service_ns > 0 && latency_ns > SLOW_RATIO * note->service_ns;

	if (ledger->awake_by_ns) {
		ledger->was_asleep = slow || note->service_ns == 0;
		if (ledger->quick_rests < SLEEPLESS_RESTS)
			ledger->quick_rests = ledger->was_asleep ? 0 : ledger->quick_rests + 1;
	}
	return slow && note->waking_ns > 0 && ledger->was_asleep &&
	       latency_ns < note->waking_ns + slow_beyond_ns(note->service_ns) * (note->ahead + 1);
}

static void add_to_entry(struct ledger *ledger, const struct io *io, const struct ledger_note *note,
			 bool woke)
{
	struct slice_entry *entry = entry_for(ledger, io->owner, io->pid, io->op);
	int64_t time_ns = io_time_ns(io), end_ns = io->issue_ns + io->latency_ns;
	int64_t slow_ns =
		io_moves_data(io) ? threshold_for(&ledger->threshold, io->op, io->bytes) : 0;
	bool failed = io->outcome == IO_ERROR && io->op != IO_DISCARD;
	bool late = failed || (!woke && (double)time_ns > late_beyond_ns(note));
	int64_t service_ns = woke || !(late || note->due_ns > 0) ? time_ns : (int64_t)note->due_ns;

	entry->ended++;
	entry->failed += failed;
	entry->slow += slow_ns && io->latency_ns > slow_ns;
	entry->time_ns += time_ns;
	entry->wait_ns += time_ns - io->latency_ns;
	entry->service_ns += service_ns;
	if (!late)
		return;
	if (!entry->late++ || end_ns - time_ns < entry->first_late_ns)
		entry->first_late_ns = end_ns - time_ns;
	entry->last_late_ns = end_ns;
	entry->lost_ns += max_i64(time_ns - service_ns, 0);
	entry->worst_ns = max_i64(entry->worst_ns, time_ns);
}

void ledger_end(struct ledger *ledger, const struct io *io, const struct ledger_note *note)
{
	struct slice *slice = &ledger->slice;
	int64_t end_ns = io->issue_ns + io->latency_ns,
		silent_ns = end_ns - max_i64(ledger->last_end_ns, io->issue_ns);
	size_t kind = note->class / CLASS_SIZES;

	pass_time(ledger, end_ns);
	count_in_flight(ledger, io, note, -1);
	if (io->outcome == IO_LOST || io->outcome == IO_UNFINISHED)
		return;
	bool woke = io->outcome == IO_OK && may_have_woken(ledger, io, note);
	ledger->last_end_ns = end_ns;
	ledger->awake_by_ns = 0;
	add_to_entry(ledger, io, note, woke);
	slice->failovers += io->outcome == IO_FAILOVER;
	slice->woke[io->op] += woke;
	if (silent_ns > slice->frozen_ns && !woke && (double)silent_ns > late_beyond_ns(note))
		slice->frozen_ns = silent_ns;
	if (io->outcome != IO_OK)
		return;
	slice->flow.ios[kind]++;
	slice->flow.bytes[kind] += io->bytes;
	if (!woke)
		add_to_class(ledger, io, note);
	if (io->op == IO_WRITE) {
		slice->flow.write_work_ns += note->work_ns;
		note_unflushed(ledger, io);
	}
}

void ledger_wait(struct ledger *ledger, const struct io *io, const struct ledger_note *note,
		 int64_t now_ns)
{
	struct slice *slice = &ledger->slice;
	int64_t age_ns = now_ns - io->issue_ns, waited_ns = age_ns + io->wait_us * NS_PER_US;

	if (note && (double)age_ns < note->waking_ns + late_beyond_ns(note))
		return;
	struct slice_entry *entry = entry_for(ledger, io->owner, io->pid, io->op);
	entry->waiting++;
	entry->waited_ns += (double)waited_ns;
	entry->longest_ns = max_i64(entry->longest_ns, waited_ns);
	if (age_ns <= slice->oldest.latency_ns)
		return;
	slice->oldest = *io;
	slice->oldest.latency_ns = age_ns;
	slice->silent_ns = min_i64(age_ns, now_ns - ledger->last_end_ns);
}

struct slice *ledger_close(struct ledger *ledger, int64_t now_ns)
{
	pass_time(ledger, now_ns);
	ledger->slice.end_ns = now_ns;
	ledger->slice.rates = ledger->prices.rates;
	ledger->slice.flow.length_ns = (double)(now_ns - ledger->slice.start_ns);
	ledger->slice.held_ns = ledger->met[MET_FLUSHING_NS] +
				(double)max_i64(ledger->discarding_until_ns - now_ns, 0);
	return &ledger->slice;
}
