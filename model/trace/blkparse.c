#include "model/trace/blkparse.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "bpf/sequence.h"
#include "model/trace/owner_list.h"

#define BUCKET_BITS 16
#define MAX_SAME_BUCKET 4096 /* far over any real queue, and it keeps a search short */
#define SECTOR_BYTES 512
#define MAX_SECONDS UINT64_C(4000000000)
#define FLUSH_SECTOR UINT64_MAX

/* A few I/Os may really be stuck, and a queue of them is cut off at each end of a trace. */
#define MAX_STUCK 3
#define USUAL_QUEUE 64
#define DEEPEST_QUEUE 4096
#define MAX_OVERDUE_SHARE 0.05
#define MAX_UNPAIRED_SHARE 0.1

/* 8,0  1  57  0.001203411  912  D  WS 2048 + 8 [fio] */
enum { DEVICE, CPU, SEQUENCE, TIME, PID, ACTION, FLAGS, SECTOR, PLUS, COUNT, WORDS };

struct event {
	int64_t time_ns;
	uint64_t sector, sectors, pid;
	uint8_t op;
	bool failed;
	char command[OWNER_NAME_BYTES];
};

struct flight {
	struct flight *next;
	size_t row;
	uint64_t sector, sectors; /* what is left of it */
	int64_t overtaken_ns;	  /* the issue of a later I/O to its sector that has ended, or 0 */
	bool requeued, failed;
};

struct blkparse {
	struct trace *trace;
	blkparse_add_fn *add;
	void *context;
	char device[24];
	int64_t now_ns;
	int64_t longest_ns, last_ended_issue_ns; /* among the I/Os that have completed */
	size_t never_issued;
	struct sequence sequence;
	struct bucket {
		struct flight *newest;
		struct event submission; /* of the last bio for the bucket; zeroed if none */
		bool queued;		 /* that is from its Q, and no G has followed yet */
	} buckets[1 << BUCKET_BITS];
};

struct blkparse *blkparse_new(struct trace *trace, blkparse_add_fn *add, void *context)
{
	struct blkparse *parser = calloc(1, sizeof(*parser));

	if (parser) {
		parser->trace = trace;
		parser->add = add;
		parser->context = context;
	}
	return parser;
}

static struct bucket *bucket_of(struct blkparse *parser, uint64_t sector)
{
	return &parser->buckets[sector * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

/*
 * From `link` on, the link to the first that matches, or the empty one that ends the bucket. The
 * newest comes first, or one lost completion would lengthen every later I/O to its sector.
 */
static struct flight **find_from(const struct blkparse *parser, struct flight **link,
				 const struct event *event, bool requeued)
{
	while (*link && ((*link)->sector != event->sector || (*link)->requeued != requeued ||
			 parser->trace->ios[(*link)->row].op != event->op))
		link = &(*link)->next;
	return link;
}

static struct flight **find(struct blkparse *parser, const struct event *event, bool requeued)
{
	return find_from(parser, &bucket_of(parser, event->sector)->newest, event, requeued);
}

static int enter(struct blkparse *parser, struct flight *flight, struct error *err)
{
	struct bucket *bucket = bucket_of(parser, flight->sector);
	size_t depth = 0;

	flight->next = bucket->newest;
	bucket->newest = flight;
	for (; flight->next; flight = flight->next)
		depth++;
	return depth < MAX_SAME_BUCKET
		       ? 0
		       : fail(err,
			      "too many I/Os never complete; was blktrace run without `-a complete`?");
}

static int name_owner(struct blkparse *parser, const char *command, struct io *io,
		      struct error *err)
{
	bool worker = strncmp(command, "kworker/", strlen("kworker/")) == 0;
	struct owner_mention mention = {0, worker ? OWNER_KERNEL : OWNER_UNKNOWN,
					worker ? "kworker" : command, ""};

	return owner_list_add(&parser->trace->owners, mention, &io->owner, err);
}

static int take_issue(struct blkparse *parser, const struct event *event, struct error *err)
{
	struct event *noted = &bucket_of(parser, event->sector)->submission;
	const struct event *first = noted->pid && noted->sector == event->sector ? noted : event;
	struct flight *again = *find(parser, event, true);
	int64_t wait_us =
		first->time_ns < event->time_ns ? (event->time_ns - first->time_ns) / NS_PER_US : 0;

	if (again) {
		again->requeued = false;
		return 0;
	}
	struct io io = {.issue_ns = event->time_ns,
			.bytes = (uint32_t)(event->sectors * SECTOR_BYTES),
			.tid = (uint32_t)first->pid,
			.wait_us = wait_us < UINT32_MAX ? (uint32_t)wait_us : UINT32_MAX,
			.space = IO_SPACE_UNKNOWN,
			.op = event->op,
			.outcome = IO_UNFINISHED};
	if (io_moves_data(&io))
		io.order = sequence_add(&parser->sequence, io.op, event->sector, event->sectors)
				   ? IO_SEQUENTIAL
				   : IO_RANDOM;
	if (name_owner(parser, first->command, &io, err) < 0 ||
	    parser->add(parser->context, io, err) < 0)
		return -1;
	/* Another request may follow for the same submission, as a second flush does. */
	if (first == noted)
		noted->time_ns = INT64_MAX;
	struct flight *flight = malloc(sizeof(*flight));
	if (!flight)
		return fail_no_memory(err);
	*flight = (struct flight){NULL, parser->trace->count - 1, event->sector, event->sectors};
	return enter(parser, flight, err);
}

/* One that was issued before the trace began is passed over. */
static int take_completion(struct blkparse *parser, const struct event *event, struct error *err)
{
	struct flight **link = find(parser, event, false), *flight = *link;

	if (!flight) {
		parser->never_issued += event->op != IO_FLUSH;
		return 0;
	}
	*link = flight->next;
	flight->failed |= event->failed;
	if (event->sectors < flight->sectors) {
		flight->sector += event->sectors;
		flight->sectors -= event->sectors;
		return enter(parser, flight, err);
	}
	struct io *io = &parser->trace->ios[flight->row];
	io->latency_ns = event->time_ns - io->issue_ns;
	io->outcome = flight->failed ? IO_ERROR : IO_OK;
	if (io->latency_ns > parser->longest_ns)
		parser->longest_ns = io->latency_ns;
	if (io->issue_ns > parser->last_ended_issue_ns)
		parser->last_ended_issue_ns = io->issue_ns;
	struct flight *earlier = *find_from(parser, link, event, false);
	if (earlier && !earlier->overtaken_ns)
		earlier->overtaken_ns = io->issue_ns;
	free(flight);
	return 0;
}

static bool parse_time(char *word, int64_t *time_ns)
{
	const char *whole = strsep(&word, ".");
	uint64_t seconds, ns;

	if (!word || strlen(word) != 9 || !parse_count(whole, MAX_SECONDS, &seconds) ||
	    !parse_count(word, NS_PER_S, &ns))
		return false;
	*time_ns = (int64_t)(seconds * NS_PER_S + ns);
	return true;
}

/* False for what is not I/O: a passthrough command, or the end of a write that held no data. */
static bool parse_request(char *const *words, struct event *event)
{
	const char *flags = words[FLAGS];

	event->op = strchr(flags, 'D')	 ? IO_DISCARD
		    : strchr(flags, 'W') ? IO_WRITE
		    : strchr(flags, 'R') ? IO_READ
					 : IO_FLUSH;
	if (strcmp(words[PLUS], "+") == 0 &&
	    parse_count(words[SECTOR], INT64_MAX, &event->sector) &&
	    parse_count(words[COUNT], UINT32_MAX / SECTOR_BYTES, &event->sectors)) {
		event->op =
			event->op == IO_FLUSH ? IO_DISCARD : event->op; /* such as writing zeros */
		return true;
	}
	event->sector = FLUSH_SECTOR;
	return event->op == IO_FLUSH && flags[0] == 'F';
}

/* In the summary: "Skips: 2 forward (118 -   0.1%)". Where they were is not said. */
static void note_skips(struct blkparse *parser, const char *line)
{
	const char *count =
		strncmp(line, "Skips:", strlen("Skips:")) == 0 ? strchr(line, '(') : NULL;

	if (count && parser->trace->count)
		parser->trace->ios[parser->trace->count - 1].lost =
			(uint32_t)strtoul(count + 1, NULL, 10);
}

/* A bio is queued (Q), and gets a request (G) once there is a tag for it. */
static void note_submission(struct blkparse *parser, const struct event *event, bool queued)
{
	struct bucket *bucket = bucket_of(parser, event->sector);

	if (queued || !bucket->queued || bucket->submission.sector != event->sector)
		bucket->submission = *event;
	bucket->queued = queued;
}

/*
 * Two lines stand for a submission at another place: "X  W 2048 / 2304" for the rest of a bio that
 * is split, and a Q whose flags start with F for the device's own flush.
 */
static void note_implied(struct blkparse *parser, char *const *words, struct event event)
{
	if (*words[ACTION] == 'Q' && *words[FLAGS] == 'F') {
		event.sector = FLUSH_SECTOR;
		note_submission(parser, &event, true);
	} else if (*words[ACTION] == 'X' && parse_count(words[SECTOR], INT64_MAX, &event.sector)) {
		const struct event *whole = &bucket_of(parser, event.sector)->submission;

		if (whole->pid && whole->sector == event.sector)
			event = *whole;
		if (parse_count(words[COUNT], INT64_MAX, &event.sector))
			note_submission(parser, &event, true);
	}
}

/* The name may itself hold brackets. */
static void parse_command(const char *line, struct event *event)
{
	const char *open = strchr(line, '['), *close = strrchr(line, ']');

	if (open && close && close > open)
		snprintf(event->command, sizeof(event->command), "%.*s", (int)(close - open - 1),
			 open + 1);
}

static int take_event(struct blkparse *parser, char action, const struct event *event,
		      struct error *err)
{
	struct flight *requeued = action == 'R' ? *find(parser, event, false) : NULL;

	if (requeued)
		requeued->requeued = true;
	if (action == 'Q' || action == 'G')
		note_submission(parser, event, action == 'Q');
	return action == 'D'   ? take_issue(parser, event, err)
	       : action == 'C' ? take_completion(parser, event, err)
			       : 0;
}

int blkparse_take(struct blkparse *parser, const char *line, struct error *err)
{
	char text[256], *rest = text, *words[WORDS];
	/* A completion's status is last, after any time that `blkparse -t` adds. */
	const char *status = strrchr(line, '[');
	struct event event = {.failed = status && strncmp(status, "[0]", strlen("[0]")) != 0};

	snprintf(text, sizeof(text), "%s", line);
	for (size_t i = 0; i < WORDS; i++) {
		words[i] = strtok_r(rest, " \t", &rest);
		words[i] = words[i] ? words[i] : "";
	}
	if (!strchr(words[DEVICE], ',') || words[DEVICE][strspn(words[DEVICE], "0123456789,")] ||
	    !*words[ACTION]) {
		note_skips(parser, line);
		return 0;
	}
	if (!parse_time(words[TIME], &event.time_ns) ||
	    !parse_count(words[PID], UINT32_MAX, &event.pid))
		return *parser->device
			       ? fail(err, "this is not an event in blkparse's default format")
			       : 0;
	if (words[ACTION][1])
		return 1;
	if (strchr("QXGD", *words[ACTION]))
		parse_command(line, &event);
	note_implied(parser, words, event);
	if (!strchr("QGDRC", *words[ACTION]) || !parse_request(words, &event))
		return 1;
	if (*parser->device && strcmp(parser->device, words[DEVICE]) != 0)
		return fail(err, "it has events of both %s and %.20s; trace one disk",
			    parser->device, words[DEVICE]);
	snprintf(parser->device, sizeof(parser->device), "%s", words[DEVICE]);
	if (event.time_ns < parser->now_ns - NS_PER_MS)
		return fail(err, "the time goes back; give one run of blkparse, as it wrote it");
	event.time_ns = parser->now_ns =
		event.time_ns > parser->now_ns ? event.time_ns : parser->now_ns;
	return take_event(parser, *words[ACTION], &event, err) < 0 ? -1 : 1;
}

static void end_flights(struct blkparse *parser)
{
	for (size_t i = 0; i < COUNT_OF(parser->buckets); i++) {
		for (struct flight *flight; (flight = parser->buckets[i].newest); free(flight)) {
			struct io *io = &parser->trace->ios[flight->row];
			int64_t seen_until_ns =
				flight->overtaken_ns ? flight->overtaken_ns : parser->now_ns;

			io->outcome = flight->overtaken_ns ? IO_LOST : IO_UNFINISHED;
			io->latency_ns =
				seen_until_ns > io->issue_ns ? seen_until_ns - io->issue_ns : 0;
			parser->buckets[i].newest = flight->next;
		}
	}
}

/* It never ended, though later I/Os did, and it had longer than any of them took. */
static bool is_overdue(const struct blkparse *parser, const struct io *io)
{
	return io->outcome == IO_LOST ||
	       (io->outcome == IO_UNFINISHED && io->issue_ns < parser->last_ended_issue_ns &&
		io->latency_ns > parser->longest_ns);
}

static int fail_incomplete(size_t count, size_t total, const char *what, struct error *err)
{
	return fail(
		err,
		"%zu of %zu I/Os have no %s, so events are missing; give blkparse the file of every CPU, and if blktrace dropped events, trace again with a larger -b",
		count, total, what);
}

/* A missing completion is not a slow I/O. With many missing, the rest says little of the load. */
static int judge_missing(const struct blkparse *parser, struct error *err)
{
	struct io *ios = parser->trace->ios;
	size_t total = parser->trace->count, overdue = 0, unended = 0;

	for (size_t i = 0; i < total; i++) {
		overdue += is_overdue(parser, &ios[i]);
		unended += ios[i].outcome == IO_LOST || ios[i].outcome == IO_UNFINISHED;
	}
	double most_unpaired = fmax(USUAL_QUEUE, MAX_UNPAIRED_SHARE * (double)total);
	if ((double)overdue > fmax(MAX_STUCK, MAX_OVERDUE_SHARE * (double)total) ||
	    (double)unended > most_unpaired || unended - overdue > DEEPEST_QUEUE)
		return fail_incomplete(unended, total, "completion", err);
	if ((double)parser->never_issued > most_unpaired)
		return fail_incomplete(parser->never_issued, total + parser->never_issued, "issue",
				       err);
	for (size_t i = 0; overdue > MAX_STUCK && i < total; i++) {
		if (!is_overdue(parser, &ios[i]))
			continue;
		ios[i].outcome = IO_LOST;
		ios[i].latency_ns = 0;
	}
	return 0;
}

int blkparse_end(struct blkparse *parser, struct error *err)
{
	int result = 0;

	if (parser)
		end_flights(parser);
	if (parser && *parser->device)
		result = judge_missing(parser, err);
	free(parser);
	return result;
}
