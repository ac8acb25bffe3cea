#include "agent/trace/live_dodging.h"

#include "base/units.h"

#define FADE_EVERY_NS (5 * NS_PER_S)
#define KEPT_SHARE (5.0F / 6)
#define RANK_OF_USUAL 128

uint8_t live_dodging_rank(float slowdown)
{
	float rank = RANK_OF_USUAL - 8 * estimate_log(slowdown);

	return (uint8_t)(rank < 1 ? 1 : rank < DODGING_RANKS ? rank : DODGING_RANKS);
}

static void fade(struct ranked_reads *ranks)
{
	for (size_t i = 0; i < DODGING_RANKS; i++)
		ranks[i] = (struct ranked_reads){-(float)i, KEPT_SHARE * ranks[i].count,
						 KEPT_SHARE * ranks[i].lateness};
}

static void add(struct ranked_reads *rank, float lateness)
{
	rank->count++;
	rank->lateness += lateness;
}

void live_dodging_count(struct live_dodging *dodging, struct read_ranks ranks, float lateness,
			int64_t now_ns)
{
	if (now_ns >= dodging->fade_at_ns) {
		fade(dodging->published);
		fade(dodging->rule);
		dodging->late_reads *= KEPT_SHARE;
		dodging->fade_at_ns = now_ns + FADE_EVERY_NS;
	}
	add(&dodging->published[ranks.published - 1], lateness);
	add(&dodging->rule[ranks.rule - 1], lateness);
	dodging->late_reads += lateness > 0;
}

struct dodging_score live_dodging_score(const struct live_dodging *dodging)
{
	return (struct dodging_score){lateness_dodged_in_order(dodging->published, DODGING_RANKS),
				      lateness_dodged_in_order(dodging->rule, DODGING_RANKS),
				      dodging->late_reads};
}
