#include "bench/stalls/plan.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Four bystanders on each disk, two actors in each incident, and one in each quiet slot. */
_Static_assert(PLAN_MAX_ACTORS >= 4 * 2 * PLAN_MAX_DISKS + 3 * PLAN_MAX_INCIDENTS, "too few");

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define LEAD_NS (3 * NS_PER_S) /* the most by which a process starts before its incident */
#define CALM_NS (7 * NS_PER_S) /* the least after an incident, to the end of its slot */
#define LONGEST_S 15.0	       /* of an incident */
#define LONGEST_WAIT_MS 300.0  /* that one is meant to give a reader, short of a freeze */
#define CAP_OVER_STEADY_LOAD 1.5

struct range {
	double low, high;
};

/* Their bandwidth and load are scaled down, so that a dozen of them fit in half a core. */
static const struct disk_type {
	const char *name;
	struct range latency_us, megabytes, flush_ms, reads;
	uint64_t channels;
	bool capped, waits_for_discards;
} types[] = {
	{"NVMe", {80, 150}, {80, 120}, {8, 16}, {200, 400}, 32},
	{"SATA", {250, 500}, {50, 80}, {12, 25}, {150, 300}, 8, .waits_for_discards = true},
	{"cloud", {700, 1500}, {40, 60}, {15, 30}, {150, 300}, 32, .capped = true},
	{"hard", {4000, 7000}, {40, 60}, {50, 80}, {20, 40}, 1, .waits_for_discards = true},
};

struct drawing {
	struct plan *plan;
	struct random random;
	size_t disk, first_actor; /* of the disk being drawn */
	enum incident_kind deck[KIND_CAP];
	size_t cards;
};

struct kind_text kind_text(enum incident_kind kind)
{
	static const struct kind_text texts[KINDS] = {
		[KIND_WRITER] = {"writer", "writes"},
		[KIND_READER] = {"reader", "reads"},
		[KIND_TRIM] = {"trim", "discards"},
		[KIND_FLUSH_STORM] = {"flush storm", "flush"},
		[KIND_FULL_CACHE] = {"full cache", "writes"},
		[KIND_FREEZE] = {"freeze", "device"},
		[KIND_SLOW] = {"slow device", "device"},
		[KIND_ERRORS] = {"errors", "errors"},
		[KIND_CAP] = {"cap", "limit"},
	};

	return texts[kind];
}

static const struct disk_type *type_of(size_t disk)
{
	return &types[disk % COUNT_OF(types)];
}

const char *plan_disk_type(size_t disk)
{
	return type_of(disk)->name;
}

/* Evenly on a logarithmic scale. */
static double between(struct drawing *drawing, double low, double high)
{
	return low * pow(high / low, random_unit(&drawing->random));
}

static double within(struct drawing *drawing, struct range range)
{
	return between(drawing, range.low, range.high);
}

static int64_t between_ms(struct drawing *drawing, double low, double high)
{
	return (int64_t)(between(drawing, low, high) * 1e3) * NS_PER_US;
}

static bool one_in(struct drawing *drawing, size_t count)
{
	return random_below(&drawing->random, count) == 0;
}

static struct timing_settings *timing_of(struct drawing *drawing)
{
	return &drawing->plan->disks[drawing->disk];
}

/* How much of the whole disk's time one read or write takes. */
static double cost_s(const struct timing_settings *timing, uint64_t bytes)
{
	return fmax(fmax((double)bytes / (double)timing->bandwidth,
			 (double)timing->latency_ns / 1e9 / (double)timing->channels),
		    timing->iops ? 1 / (double)timing->iops : 0);
}

/* A name says nothing of a role, and the number in it makes it the only one. */
static struct actor *add_actor(struct drawing *drawing, enum role role, struct span life)
{
	struct plan *plan = drawing->plan;
	struct actor *actor = &plan->actors[plan->actor_count];
	char letters[6] = "";

	for (size_t i = 0; i + 1 < sizeof(letters); i++)
		letters[i] = (char)('a' + random_below(&drawing->random, 26));
	*actor = (struct actor){
		.disk = drawing->disk, .role = role, .life = life, .depth = 1, .burst = 1};
	actor->seed = random_next(&drawing->random);
	snprintf(actor->name, sizeof(actor->name), "%s%zu", letters, plan->actor_count++);
	return actor;
}

/* The blips that a healthy disk has: garbage collection, a slow tail, and on some a short pause. */
static void draw_disk(struct drawing *drawing)
{
	const struct disk_type *type = type_of(drawing->disk);
	struct timing_settings *timing = timing_of(drawing);

	*timing = (struct timing_settings){.channels = type->channels, .spread = 0.5};
	timing->latency_ns = (int64_t)within(drawing, type->latency_us) * NS_PER_US;
	timing->bandwidth = (uint64_t)within(drawing, type->megabytes) * MIB;
	timing->flush_ns = between_ms(drawing, type->flush_ms.low, type->flush_ms.high);
	timing->discard_speed = type->waits_for_discards ? 16 * timing->bandwidth : 0;
	timing->tail_share = 0.002;
	timing->tail_latency_ns = timing->latency_ns + between_ms(drawing, 5, 20);
	timing->gc.every_bytes = (uint64_t)between(drawing, 8, 64) * MIB;
	timing->gc.lasts_ns = between_ms(drawing, 10, 60);
	timing->gc.latency_ns = between_ms(drawing, 1, 4);
	timing->gc.seed = random_next(&drawing->random) >> 16;
	timing->freeze.lasts_ns = between_ms(drawing, 15, 60);
	timing->freeze.every_ns = one_in(drawing, 2) ? between_ms(drawing, 8000, 60000) : 0;
}

/* A reader of small blocks, a heavy stream, a journal, and one that comes in bursts. */
static void draw_bystanders(struct drawing *drawing)
{
	const struct disk_type *type = type_of(drawing->disk);
	struct timing_settings *timing = timing_of(drawing);
	struct span always = {0, drawing->plan->end_ns};
	struct actor *reader = add_actor(drawing, ROLE_STEADY, always);
	struct actor *heavy = add_actor(drawing, ROLE_STEADY, always);
	struct actor *journal = add_actor(drawing, ROLE_STEADY, always);
	struct actor *bursty = add_actor(drawing, ROLE_BURSTY, always);

	reader->bytes = 4 * KIB << random_below(&drawing->random, 3);
	reader->depth = 4U << random_below(&drawing->random, 4);
	reader->rate = within(drawing, type->reads);
	reader->at_random = true;
	reader->catches_up = one_in(drawing, 3);

	heavy->op = one_in(drawing, 3) ? IO_READ : IO_WRITE;
	heavy->bytes = 64 * KIB << random_below(&drawing->random, 2);
	heavy->depth = 4U << random_below(&drawing->random, 3);
	heavy->rate = between(drawing, 0.08, 0.2) / cost_s(timing, heavy->bytes);
	heavy->catches_up = one_in(drawing, 2);

	journal->op = IO_FLUSH;
	journal->bytes = 4 * KIB;
	journal->rate = between(drawing, 0.01, 0.05) * 1e9 / (double)timing->flush_ns;
	journal->at_random = true;

	bursty->op = one_in(drawing, 2) ? IO_READ : IO_WRITE;
	bursty->bytes = 32 * KIB << random_below(&drawing->random, 2);
	bursty->burst =
		(unsigned)ceil(between(drawing, 0.01, 0.04) / cost_s(timing, bursty->bytes));
	bursty->depth = bursty->burst < PLAN_MAX_DEPTH ? bursty->burst : PLAN_MAX_DEPTH;
	bursty->rate = 1 / between(drawing, 2, 10);

	if (type->capped)
		timing->iops = (uint64_t)(CAP_OVER_STEADY_LOAD * (reader->rate + heavy->rate));
}

/* It starts just before `span` and takes a small share of the disk, so it harms no one. */
static void add_newcomer(struct drawing *drawing, struct span span)
{
	span.start_ns -= between_ms(drawing, 200, 2000);
	span.end_ns += between_ms(drawing, 500, 5000);
	struct actor *actor = add_actor(drawing, ROLE_NEWCOMER, span);

	actor->op = one_in(drawing, 2) ? IO_READ : IO_WRITE;
	actor->bytes = 16 * KIB << random_below(&drawing->random, 4);
	actor->depth = 1U << random_below(&drawing->random, 4);
	actor->rate = between(drawing, 0.02, 0.1) / cost_s(timing_of(drawing), actor->bytes);
}

/* One in four has a bystander's name, and so is a known process that surges. As many take rests. */
static struct actor *add_culprit(struct drawing *drawing, struct incident *incident, enum io_op op)
{
	incident->culprit = drawing->plan->actor_count;
	struct actor *actor = add_actor(drawing, ROLE_CULPRIT, incident->span);
	size_t namesake = drawing->first_actor + 1 + random_below(&drawing->random, 3);

	actor->op = op;
	if (one_in(drawing, 4))
		memcpy(actor->name, drawing->plan->actors[namesake].name, sizeof(actor->name));
	if (one_in(drawing, 4) && incident->kind != KIND_FULL_CACHE) {
		actor->works_ns = between_ms(drawing, 700, 2000);
		actor->rests_ns = between_ms(drawing, 200, 800);
	}
	return actor;
}

/* It keeps so much in flight that the others wait about that long behind it. */
static void add_hog(struct drawing *drawing, struct incident *incident, enum io_op op,
		    double wait_s)
{
	const struct timing_settings *timing = timing_of(drawing);
	struct actor *actor = add_culprit(drawing, incident, op);

	actor->bytes = 16 * KIB << random_below(&drawing->random, 6);
	while (actor->bytes < 512 * KIB &&
	       (wait_s / cost_s(timing, actor->bytes) > PLAN_MAX_DEPTH ||
		cost_s(timing, actor->bytes) < 0.0005))
		actor->bytes *= 2;
	actor->depth =
		(unsigned)fmin(ceil(wait_s / cost_s(timing, actor->bytes)) + 1, PLAN_MAX_DEPTH);
}

/* Like fstrim, one large range at a time. Where a discard is answered at once, it is paced. */
static void add_trimmer(struct drawing *drawing, struct incident *incident, double wait_s)
{
	const struct timing_settings *timing = timing_of(drawing);
	struct actor *actor = add_culprit(drawing, incident, IO_DISCARD);
	double each_s = fmin(2 * wait_s, LONGEST_WAIT_MS / 1e3);
	uint64_t speed = timing->discard_speed;

	if (!speed) {
		speed = TIMING_DISCARD_SPEEDUP * timing->bandwidth;
		actor->rate = 0.7 / each_s;
	}
	actor->bytes = (uint64_t)(each_s * (double)speed) / MIB * MIB;
}

static void slow_down(struct drawing *drawing, struct incident *incident, double wait_s)
{
	/* With one channel, a queue forms and makes the rest of the wait. */
	double added_s = timing_of(drawing)->channels > 1 ? wait_s : wait_s / 4;

	snprintf(incident->command, sizeof(incident->command), "slow %.0fms %.0fus\n",
		 (double)(incident->span.end_ns - incident->span.start_ns) / 1e6, added_s * 1e6);
}

static void add_cache_filler(struct drawing *drawing, struct incident *incident)
{
	struct actor *actor = add_culprit(drawing, incident, IO_WRITE);

	actor->life.start_ns -= between_ms(drawing, 1000, (double)LEAD_NS / 1e6);
	actor->bytes = 512 * KIB;
	actor->depth = 2;
	actor->rate = between(drawing, 0.4, 0.55) / cost_s(timing_of(drawing), actor->bytes);
}

static void plant(struct drawing *drawing, struct incident *incident)
{
	double least_ms = fmax(10, 12 * (double)timing_of(drawing)->latency_ns / 1e6);
	double wait_s = between(drawing, least_ms, LONGEST_WAIT_MS) / 1e3;
	double lasts_ms = (double)(incident->span.end_ns - incident->span.start_ns) / 1e6;

	switch (incident->kind) {
	case KIND_WRITER:
	case KIND_READER:
		add_hog(drawing, incident, incident->kind == KIND_READER ? IO_READ : IO_WRITE,
			wait_s);
		break;
	case KIND_TRIM:
		add_trimmer(drawing, incident, wait_s);
		break;
	case KIND_FLUSH_STORM:
		add_culprit(drawing, incident, IO_FLUSH)->bytes = 4 * KIB;
		break;
	case KIND_FULL_CACHE:
		add_cache_filler(drawing, incident);
		slow_down(drawing, incident, wait_s);
		break;
	case KIND_SLOW:
		slow_down(drawing, incident, wait_s);
		break;
	case KIND_FREEZE:
		snprintf(incident->command, sizeof(incident->command), "freeze %.0fms\n", lasts_ms);
		break;
	case KIND_ERRORS:
		snprintf(incident->command, sizeof(incident->command), "fail %.0fms %.2f\n",
			 lasts_ms, between(drawing, 0.1, 1));
		break;
	default:
		incident->rise = CAP_OVER_STEADY_LOAD * between(drawing, 1.3, 1.6);
	}
	/* Most faults of the device have one to blame wrongly, and some other incidents too. */
	incident->has_newcomer = incident->culprit == NO_ACTOR && incident->kind != KIND_CAP
					 ? !one_in(drawing, 4)
					 : one_in(drawing, 4);
	if (incident->has_newcomer)
		add_newcomer(drawing, incident->span);
}

/* From a shuffled deck, so that the kinds are about equally many. Only a capped disk meets a cap.
 */
static enum incident_kind deal(struct drawing *drawing, size_t slot)
{
	if (timing_of(drawing)->iops && (slot + drawing->disk) % 3 == 0)
		return KIND_CAP;
	if (!drawing->cards)
		for (; drawing->cards < COUNT_OF(drawing->deck); drawing->cards++)
			drawing->deck[drawing->cards] = (enum incident_kind)drawing->cards;
	enum incident_kind *card = &drawing->deck[random_below(&drawing->random, drawing->cards)];
	enum incident_kind kind = *card;

	*card = drawing->deck[--drawing->cards];
	return kind;
}

static struct span place_in_slot(struct drawing *drawing, size_t slot, double shortest_s)
{
	const struct plan_settings *settings = &drawing->plan->settings;
	int64_t slot_ns = settings->time_ns / (int64_t)settings->incidents;
	int64_t room_ns = slot_ns - LEAD_NS - CALM_NS;
	int64_t lasts_ns =
		between_ms(drawing, shortest_s * 1e3, fmin(LONGEST_S * 1e3, (double)room_ns / 1e6));
	int64_t start_ns = PLAN_HISTORY_NS + (int64_t)slot * slot_ns + LEAD_NS +
			   (int64_t)(random_unit(&drawing->random) * (double)(room_ns - lasts_ns));

	return (struct span){start_ns, start_ns + lasts_ns};
}

static void draw_incident(struct drawing *drawing, size_t slot)
{
	struct incident *incident = &drawing->plan->incidents[drawing->plan->incident_count++];

	*incident = (struct incident){deal(drawing, slot), drawing->disk, .culprit = NO_ACTOR};
	incident->span = place_in_slot(drawing, slot, incident->kind == KIND_FREEZE ? 0.5 : 2);
	plant(drawing, incident);
}

void plan_draw(struct plan *plan, const struct plan_settings *settings)
{
	struct drawing drawing = {plan, {random_next(&(struct random){settings->seed})}};

	memset(plan, 0, sizeof(*plan));
	plan->settings = *settings;
	plan->end_ns = PLAN_HISTORY_NS + settings->time_ns;
	plan->disk_count = settings->disks + settings->quiet_disks;
	for (; drawing.disk < plan->disk_count; drawing.disk++) {
		drawing.first_actor = plan->actor_count;
		draw_disk(&drawing);
		draw_bystanders(&drawing);
		for (size_t slot = 0; slot < settings->incidents; slot++)
			if (drawing.disk < settings->disks)
				draw_incident(&drawing, slot);
			else
				add_newcomer(&drawing, place_in_slot(&drawing, slot, 2));
	}
}
