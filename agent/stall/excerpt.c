#include "agent/stall/excerpt.h"

#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "model/trace/encoder.h"

#define SAMPLE_IOS 1024
#define EVENTS_AN_IO 2
#define MOST_OWNERS 512
#define OWNER_PLACES (2 * (size_t)MOST_OWNERS)

struct excerpt {
	char *name;
	int64_t wall_offset_ns;
	struct trace trace; /* whose owners are places in `owners`, from 1 */
	uint32_t lost;	    /* events that the next row must own up to */

	struct owner_source source;
	struct owner *owners;
	size_t owner_count;
	struct {
		uint32_t theirs, ours;
	} numbers[OWNER_PLACES];
};

static uint32_t add_lost(uint32_t lost, uint64_t more)
{
	return lost + more > UINT32_MAX ? UINT32_MAX : (uint32_t)(lost + more);
}

static void cut_to(struct recent_second *second, size_t count)
{
	for (size_t i = count; i < second->count; i++)
		second->lost_after =
			add_lost(second->lost_after, (uint64_t)second->ios[i].lost + EVENTS_AN_IO);
	struct io *fewer = reallocarray(second->ios, count, sizeof(*fewer));
	second->ios = fewer ? fewer : second->ios;
	second->count = count;
}

void recent_ios_add(struct recent_ios *recent, const struct io *ios, size_t count)
{
	struct recent_second *seconds = recent->seconds, *newest = &seconds[RECENT_SECONDS - 1];
	size_t total = 0;

	free(seconds[0].ios);
	memmove(seconds, seconds + 1, sizeof(*seconds) * (RECENT_SECONDS - 1));
	*newest = (struct recent_second){count ? calloc(count, sizeof(*ios)) : NULL};
	if (newest->ios)
		memcpy(newest->ios, ios, (newest->count = count) * sizeof(*ios));
	else
		newest->lost_after = add_lost(0, count * EVENTS_AN_IO);
	for (size_t i = 0; i < RECENT_SECONDS; i++)
		total += seconds[i].count;
	for (size_t i = 0; i < RECENT_SECONDS && total > RECENT_MOST_IOS; i++) {
		if (seconds[i].count <= SAMPLE_IOS)
			continue;
		total -= seconds[i].count - SAMPLE_IOS;
		cut_to(&seconds[i], SAMPLE_IOS);
	}
}

void recent_ios_free(struct recent_ios *recent)
{
	for (size_t i = 0; i < RECENT_SECONDS; i++)
		free(recent->seconds[i].ios);
	*recent = (struct recent_ios){0};
}

static uint32_t renumber(struct excerpt *excerpt, uint32_t theirs)
{
	size_t at = (theirs * 2654435761U >> 16) % OWNER_PLACES;

	while (excerpt->numbers[at].ours && excerpt->numbers[at].theirs != theirs)
		at = (at + 1) % OWNER_PLACES;
	if (!theirs || excerpt->numbers[at].ours || excerpt->owner_count == MOST_OWNERS)
		return excerpt->numbers[at].ours;
	struct owner *owners =
		reallocarray(excerpt->owners, excerpt->owner_count + 1, sizeof(*owners));
	if (!owners)
		return 0;
	excerpt->owners = owners;
	owners[excerpt->owner_count++] = excerpt->source.find(excerpt->source.context, theirs);
	excerpt->numbers[at].theirs = theirs;
	return excerpt->numbers[at].ours = (uint32_t)excerpt->owner_count;
}

bool excerpt_add(struct excerpt *excerpt, const struct io *ios, size_t count)
{
	struct trace *trace = &excerpt->trace;

	if (count > EXCERPT_MOST_IOS - trace->count)
		count = EXCERPT_MOST_IOS - trace->count;
	struct io *all = reallocarray(trace->ios, trace->count + count + 1, sizeof(*all));
	if (!all)
		return false;
	trace->ios = all;
	for (size_t i = 0; i < count; i++) {
		struct io *io = &all[trace->count];

		if (trace->count && ios[i].issue_ns <= io[-1].issue_ns)
			continue;
		*io = ios[i];
		io->owner = renumber(excerpt, io->owner);
		io->lost = trace->count++ ? add_lost(io->lost, excerpt->lost) : 0;
		excerpt->lost = 0;
	}
	return trace->count < EXCERPT_MOST_IOS;
}

struct excerpt *excerpt_new(char *name, const struct recent_ios *recent, struct owner_source owners,
			    int64_t wall_offset_ns)
{
	struct excerpt *excerpt = name ? calloc(1, sizeof(*excerpt)) : NULL;

	if (!excerpt) {
		free(name);
		return NULL;
	}
	excerpt->name = name;
	excerpt->wall_offset_ns = wall_offset_ns;
	excerpt->source = owners;
	for (size_t i = 0; i < RECENT_SECONDS; i++) {
		excerpt_add(excerpt, recent->seconds[i].ios, recent->seconds[i].count);
		excerpt->lost = add_lost(excerpt->lost, recent->seconds[i].lost_after);
	}
	return excerpt;
}

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	free(excerpt->name);
	free(excerpt->trace.ios);
	free(excerpt->owners);
	free(excerpt);
}

const char *excerpt_name(const struct excerpt *excerpt)
{
	return excerpt->name;
}

size_t excerpt_count(const struct excerpt *excerpt)
{
	return excerpt->trace.count;
}

static struct owner find_owner(const void *context, uint32_t number)
{
	const struct excerpt *excerpt = context;

	return number ? excerpt->owners[number - 1] : OWNER_NOT_KNOWN;
}

int excerpt_write(const struct excerpt *excerpt, const char *path, struct error *err)
{
	int64_t origin_ns = excerpt->trace.count ? excerpt->trace.ios[0].issue_ns : 0;
	struct trace_encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return fail_no_memory(err);
	encoder->owners = (struct owner_source){find_owner, excerpt};
	encoder->origin_ns = origin_ns;
	encoder->wall_ns = origin_ns + excerpt->wall_offset_ns;
	struct output *output = output_open(path, OUTPUT_BY_NAME, err);
	bool written = output && trace_write(output, excerpt->trace, encoder, err) == 0;
	free(encoder);
	if (written)
		return output_commit(output, err);
	output_discard(output);
	return -1;
}
