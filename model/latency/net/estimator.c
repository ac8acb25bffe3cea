#include "model/latency/net/estimator.h"

#include <stdlib.h>

#include "model/latency/net/forecaster.h"
#include "model/latency/replay.h"

struct estimator {
	struct trace trace;
	struct forecaster *forecaster;
	struct replay *agent, *probes;
	const struct window *seen; /* by the agent; NULL before its first look */
	struct snapshot snapshot;
};

struct estimator *estimator_new(const struct latency_model *model, struct trace trace,
				struct error *err)
{
	struct estimator *estimator = malloc(sizeof(*estimator));

	if (estimator)
		*estimator = (struct estimator){trace, forecaster_new(model, err),
						replay_new(trace), replay_new(trace)};
	if (estimator && estimator->forecaster && estimator->agent && estimator->probes)
		return estimator;
	(void)fail_no_memory(err);
	estimator_free(estimator);
	return NULL;
}

void estimator_free(struct estimator *estimator)
{
	if (!estimator)
		return;
	forecaster_free(estimator->forecaster);
	replay_free(estimator->agent);
	replay_free(estimator->probes);
	free(estimator);
}

int estimator_ask(struct estimator *estimator, size_t index, int64_t age_ns,
		  struct io_estimate *estimate, struct error *err)
{
	const struct io *io = &estimator->trace.ios[index];
	const struct snapshot *snapshot = &estimator->snapshot;
	int64_t now_ns = io->issue_ns - ESTIMATE_LEAD_NS;
	int64_t look_ns = age_ns > ESTIMATE_LEAD_NS ? io->issue_ns - age_ns : now_ns;

	if (!estimator->seen || look_ns > snapshot->time_ns) {
		estimator->seen = replay_until(estimator->agent, look_ns);
		if (estimator->seen)
			forecaster_look(estimator->forecaster, estimator->seen, look_ns,
					&estimator->snapshot);
	}
	const struct window *current = replay_until(estimator->probes, now_ns);
	if (!estimator->seen || !current)
		return fail_no_memory(err);

	const struct profile *profile = &estimator->seen->profile;
	struct estimate_query query = {now_ns, (float)io->bytes,
				       profile_usual_ns(profile, io->op, io->bytes),
				       io->op == IO_WRITE};
	struct disk_now disk;

	blkcast_estimate_disk(&disk, snapshot, &current->counters, now_ns);
	*estimate = (struct io_estimate){
		query.usual_ns,
		blkcast_estimate_ns(latency_model_head(forecaster_model(estimator->forecaster)),
				    snapshot, &disk, &query),
		blkcast_estimate_ns(NULL, snapshot, &disk, &query),
		.context = forecaster_context(estimator->forecaster),
		.completions = profile->of[io->op].completions,
	};
	blkcast_estimate_inputs(estimate->inputs, snapshot, &disk, &query);
	return 0;
}
