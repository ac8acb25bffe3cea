#include "agent/trace/slicer.h"

bool slicer_init(struct slicer *slicer, struct stream *stream)
{
	*slicer = (struct slicer){stream};
	return queue_init(&slicer->queue, sizeof(struct slice), SLICER_QUEUE);
}

void slicer_free(struct slicer *slicer)
{
	queue_free(&slicer->queue);
}

void slicer_advance(struct slicer *slicer, int64_t now_ns, const struct silence *silence)
{
	struct ledger *ledger = stream_ledger(slicer->stream);

	slicer->resetting |= silence->has_fault;
	if (!ledger_is_due(ledger, now_ns))
		return;
	void *place = queue_back(&slicer->queue);
	if (!place) {
		slicer->overdue = true;
		return;
	}
	const struct stream_counts *counts = stream_counts(slicer->stream);
	struct slice_end end = {
		.now_ns = now_ns > counts->last_event_ns ? now_ns : counts->last_event_ns,
		.resetting = slicer->resetting,
		.has_gap = slicer->overdue || counts->lost != slicer->lost,
	};
	end.has_oldest = stream_oldest(slicer->stream, end.now_ns, &end.oldest);
	if (end.has_oldest && io_time_ns(&end.oldest) >= SLICE_NS)
		stream_tell_waiting(slicer->stream, end.now_ns);
	/* Requests that were issued unseen are nobody's, and at least as old as the silence. */
	if (silence->hung_ns > end.oldest.latency_ns) {
		end.has_oldest = true;
		end.oldest = (struct io){end.now_ns - silence->hung_ns, silence->hung_ns,
					 .outcome = IO_UNFINISHED};
	}
	const struct slice *slice = ledger_close(ledger, end);
	memcpy(place, slice, slice_bytes(slice));
	queue_commit(&slicer->queue);

	slicer->lost = counts->lost;
	slicer->resetting = slicer->overdue = false;
	for (size_t i = 0; i < TYPICAL_CLASSES; i++) {
		ledger->typical.time_ns[i] =
			atomic_load_explicit(&slicer->typical_ns[i], memory_order_relaxed);
		ledger->typical.mean_ns[i] =
			atomic_load_explicit(&slicer->mean_ns[i], memory_order_relaxed);
	}
	ledger_begin(ledger, end.now_ns);
}

const struct slice *slicer_next(const struct slicer *slicer)
{
	return queue_front(&slicer->queue);
}

void slicer_drop(struct slicer *slicer)
{
	queue_drop(&slicer->queue);
}

void slicer_set_typical(struct slicer *slicer, const struct typical *typical)
{
	for (size_t i = 0; i < TYPICAL_CLASSES; i++) {
		atomic_store_explicit(&slicer->typical_ns[i], typical->time_ns[i],
				      memory_order_relaxed);
		atomic_store_explicit(&slicer->mean_ns[i], typical->mean_ns[i],
				      memory_order_relaxed);
	}
}
