#include "model/stall/stall.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"

#define SMALL_IO_BYTES 32768
#define NEW_BEYOND 1000 /* times its usual */

const char *stall_cause_name(enum stall_cause cause)
{
	static const char *const names[] = {"reads",  "writes", "flush",  "discards", "limit",
					    "errors", "reset",	"device", "unclear"};

	return names[cause];
}

static bool is_told_in_bytes(struct stall_load load)
{
	return load.bytes >= load.ios * SMALL_IO_BYTES;
}

/* "1.9 GB/s", or for small I/Os "12,400 reads/s". */
static struct stall_text rate_text(struct stall_load load, const char *noun)
{
	struct stall_text text;

	if (is_told_in_bytes(load))
		snprintf(text.text, sizeof(text.text), "%s/s", format_bytes(load.bytes).text);
	else
		snprintf(text.text, sizeof(text.text), "%s %s/s",
			 format_count((uint64_t)ceil(load.ios)).text, noun);
	return text;
}

/* One that surged with two ops is listed for each. */
static size_t count_culprits(const struct stall *stall)
{
	size_t count = 0;

	for (size_t i = 0; i < stall->culprit_count; i++) {
		const struct owner *owner = &stall->culprits[i].owner;
		bool is_new = true;

		for (const struct stall_culprit *at = stall->culprits; at < stall->culprits + i;
		     at++)
			is_new &= strcmp(at->owner.name, owner->name) != 0 ||
				  strcmp(at->owner.cgroup, owner->cgroup) != 0;
		count += is_new;
	}
	return count;
}

static struct stall_text blame(const struct stall *stall)
{
	static const char *const nouns[] = {"reads", "writes", "flushes", "discards"};
	const struct stall_culprit *culprit = &stall->culprits[0];
	struct owner_unit unit = owner_unit(&culprit->owner);
	double times = is_told_in_bytes(culprit->load) ? culprit->load.bytes / culprit->usual.bytes
						       : culprit->load.ios / culprit->usual.ios;
	char who[128], change[32] = "up from none", more[32] = "";
	struct stall_text text;

	if (*unit.text)
		snprintf(who, sizeof(who), "%s (%s)", unit.text, culprit->owner.name);
	else
		snprintf(who, sizeof(who), "%s", culprit->owner.name);
	if (times < NEW_BEYOND)
		snprintf(change, sizeof(change), "%.*fx its usual", times < 3, times);
	if (count_culprits(stall) > 1)
		snprintf(more, sizeof(more), ", and %zu more", count_culprits(stall) - 1);
	snprintf(text.text, sizeof(text.text), "%s: %s%s, %s, %s%s", stall_cause_name(stall->cause),
		 stall->cause == CAUSE_UNCLEAR ? "the device, or else " : "", who,
		 rate_text(culprit->load, nouns[culprit->op]).text, change, more);
	return text;
}

struct stall_text stall_explanation(const struct stall *stall)
{
	struct stall_load moved = {stall->load[IO_READ].ios + stall->load[IO_WRITE].ios,
				   stall->load[IO_READ].bytes + stall->load[IO_WRITE].bytes};
	struct stall_text text = {"device: nothing on this host explains it"};

	if (stall->culprit_count)
		return blame(stall);
	if (stall->cause == CAUSE_LIMIT)
		snprintf(text.text, sizeof(text.text), "limit: I/O queued up at %s",
			 rate_text(moved, "I/Os").text);
	else if (stall->cause == CAUSE_ERRORS)
		snprintf(text.text, sizeof(text.text), "errors: %s I/O%s failed",
			 format_count(stall->failed).text, stall->failed == 1 ? "" : "s");
	else if (stall->cause == CAUSE_RESET)
		snprintf(text.text, sizeof(text.text),
			 "reset: the controller reset, or a path failed");
	return text;
}

struct stall_text stall_delayed(const struct stall *stall)
{
	struct stall_text text = {"no one seen"};

	if (!stall->victim_count)
		return text;
	const struct owner *owner = &stall->victims[0].owner;
	struct owner_unit unit = owner_unit(owner);
	char *type = strrchr(unit.text, '.'), more[32] = "";

	if (type && strcmp(type, ".service") == 0)
		*type = '\0';
	/* A login session or a terminal's scope says less than the command's name. */
	else if (type && strcmp(type, ".scope") == 0)
		*unit.text = '\0';
	if (stall->victim_count > 1)
		snprintf(more, sizeof(more), " +%zu", stall->victim_count - 1);
	snprintf(text.text, sizeof(text.text), "%s, %s%s", *unit.text ? unit.text : owner->name,
		 format_count(stall->victims[0].delayed).text, more);
	return text;
}
