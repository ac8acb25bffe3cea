#include "model/latency/label.h"

#include <stdlib.h>
#include <string.h>

enum label labeller_push(struct labeller *labeller, const struct threshold *threshold,
			 const struct io *io)
{
	if (io->lost)
		labeller->since_gap = 0;
	if (!io_moves_data(io))
		return LABEL_UNKNOWN;

	/* One that failed or never ended can be known to be slow, but not to be fast. */
	bool over = io->latency_ns > threshold_for(threshold, io->op, io->bytes);
	bool slow = over && io->outcome != IO_LOST, fast = !over && io->outcome == IO_OK;
	labeller->slow_streak = slow ? labeller->slow_streak + 1 : 0;
	labeller->since_fast = fast ? 0 : labeller->since_fast + 1;
	if (++labeller->since_gap < labeller->run_length)
		return LABEL_UNKNOWN;
	if (labeller->slow_streak >= labeller->run_length)
		return LABEL_RUN;
	return labeller->since_fast < labeller->run_length ? LABEL_NO_RUN : LABEL_UNKNOWN;
}

int8_t *label_trace(struct trace trace, const struct threshold *threshold, size_t run_length)
{
	struct labeller labeller = {.run_length = run_length};
	size_t rows[LABEL_MAX_RUN] = {0}, seen = 0;
	int8_t *labels = malloc(trace.count + 1);

	if (!labels)
		return NULL;
	memset(labels, LABEL_UNKNOWN, trace.count);
	for (size_t i = 0; i < trace.count; i++) {
		enum label label = labeller_push(&labeller, threshold, &trace.ios[i]);

		if (io_moves_data(&trace.ios[i]))
			rows[seen++ % LABEL_MAX_RUN] = i;
		if (label != LABEL_UNKNOWN)
			labels[rows[(seen - run_length) % LABEL_MAX_RUN]] = (int8_t)label;
	}
	return labels;
}
