#include "model/latency/train/evaluate_estimates.h"

#include <stdlib.h>

#include "model/latency/net/estimator.h"

struct ranking_pair {
	struct dodging *result;
	struct ranked_reads *model, *rule;
};

static void add_io(struct ranking_pair *pair, const struct io *io,
		   const struct io_estimate *estimate)
{
	float lateness = lateness_of(io->latency_ns, estimate->usual_ns);
	size_t at = pair->result->ios++;

	pair->model[at] =
		(struct ranked_reads){estimate->expected_ns / estimate->usual_ns, 1, lateness};
	pair->rule[at] =
		(struct ranked_reads){estimate->by_rule_ns / estimate->usual_ns, 1, lateness};
	pair->result->late += lateness > 0;
}

int evaluate_estimates(struct estimate_scores *scores, const struct latency_model *model,
		       struct trace trace, size_t first, int64_t age_ns, struct error *err)
{
	size_t room = trace.count - first + 1;
	struct ranked_reads *items = calloc(4 * room, sizeof(*items));
	struct io_estimate estimate;

	*scores = (struct estimate_scores){0};
	if (!items)
		return fail_no_memory(err);
	struct ranking_pair pairs[] = {{&scores->reads, items, items + room},
				       {&scores->all, items + 2 * room, items + 3 * room}};
	struct estimator *estimator = estimator_new(model, trace, err);
	int result = estimator ? 0 : -1;
	for (size_t i = first; result == 0 && i < trace.count; i++) {
		const struct io *io = &trace.ios[i];

		if (!io_moves_data(io) || io->outcome != IO_OK)
			continue;
		result = estimator_ask(estimator, i, age_ns, &estimate, err);
		for (size_t p = io->op == IO_WRITE; result == 0 && p < COUNT_OF(pairs); p++)
			add_io(&pairs[p], io, &estimate);
	}
	for (size_t p = 0; p < COUNT_OF(pairs); p++) {
		pairs[p].result->model = lateness_dodged(pairs[p].model, pairs[p].result->ios);
		pairs[p].result->rule = lateness_dodged(pairs[p].rule, pairs[p].result->ios);
	}
	estimator_free(estimator);
	free(items);
	return result;
}
