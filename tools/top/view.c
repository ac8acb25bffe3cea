#include "tools/top/view.h"

#include <stdlib.h>
#include <string.h>

#include "agent/trace/histogram.h"

/* Since the agent started, or between two statuses. */
struct sums {
	double counts[HISTOGRAM_BUCKETS], ios, bytes, latency_ns, wait_ns;
};

static json_object *part_of(json_object *disk, const char *kind, enum io_op op)
{
	return json_object_object_get(json_object_object_get(disk, kind), io_op_name(op));
}

static void add(struct sums *sums, json_object *disk, enum io_op op, double sign)
{
	json_object *latency = part_of(disk, "latency", op), *counts = json_at(latency, "/counts");

	for (size_t i = 0; i < json_length(counts) && i < HISTOGRAM_BUCKETS; i++) {
		double count = sign * json_object_get_double(json_object_array_get_idx(counts, i));

		sums->counts[i] += count;
		sums->ios += count;
	}
	sums->bytes += sign * json_object_get_double(part_of(disk, "bytes", op));
	sums->latency_ns += sign * json_number_at(latency, "/sum_ns");
	sums->wait_ns += sign * json_number_at(part_of(disk, "wait", op), "/sum_ns");
}

static double percentile_of(const double counts[HISTOGRAM_BUCKETS], double total, double share)
{
	double left = share * total, low = 0;

	for (size_t i = 0; total > 0 && i + 1 < HISTOGRAM_BUCKETS; i++) {
		double high = (double)histogram_bounds_ns[i];

		if (left <= counts[i])
			return low + (high - low) * left / counts[i];
		left -= counts[i];
		low = high;
	}
	return total > 0 ? low : NAN;
}

static struct view_figures figures_between(json_object *before, json_object *now, enum io_op first,
					   enum io_op last, double seconds)
{
	struct sums sums = {0};

	for (enum io_op op = first; op <= last; op++) {
		add(&sums, now, op, 1);
		add(&sums, before, op, -1);
	}
	double ios = sums.ios > 0 ? sums.ios : NAN;
	return (struct view_figures){
		.iops = sums.ios / seconds,
		.bytes_per_s = first == IO_FLUSH ? NAN : sums.bytes / seconds,
		.mean_ns = sums.latency_ns / ios,
		.p50_ns = percentile_of(sums.counts, sums.ios, 0.5),
		.p99_ns = percentile_of(sums.counts, sums.ios, 0.99),
		.wait_ns = sums.wait_ns / ios,
	};
}

static void begin(struct view_disk *disk, json_object *status)
{
	*disk = (struct view_disk){status, {NAN, NAN, NAN, NAN, NAN, NAN}};
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++) {
		disk->by_op[op] = disk->data;
		disk->has_done[op] = json_number_at(part_of(status, "latency", op), "/sum_ns") > 0;
	}
	for (size_t second = 0; second < VIEW_SECONDS; second++)
		disk->past_p99_ns[second] = NAN;
}

static void follow(struct view_disk *disk, const struct view_disk *before, double seconds)
{
	double completed = json_number_at(disk->status, "/completed") -
			   json_number_at(before->status, "/completed");

	memcpy(disk->past_p99_ns + 1, before->past_p99_ns, (VIEW_SECONDS - 1) * sizeof(double));
	/* Below zero, the agent has started again. */
	if (completed < 0)
		return;
	for (enum io_op op = IO_READ; op <= IO_DISCARD; op++)
		disk->by_op[op] = figures_between(before->status, disk->status, op, op, seconds);
	disk->data = figures_between(before->status, disk->status, IO_READ, IO_WRITE, seconds);
	/* Unlike the histograms, this counts those that failed. */
	disk->data.iops = completed / seconds;
	disk->past_p99_ns[0] = disk->data.p99_ns;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(json_text_at(((const struct view_disk *)a)->status, "/name"),
			  json_text_at(((const struct view_disk *)b)->status, "/name"));
}

int view_update(struct view *view, json_object *status, double seconds_since_last)
{
	json_object *devices = json_at(status, "/devices");
	struct view next = {status, json_length(devices),
			    calloc(json_length(devices) + 1, sizeof(struct view_disk))};

	if (!next.disks) {
		json_object_put(status);
		return -1;
	}
	for (size_t i = 0; i < next.count; i++) {
		struct view_disk *disk = &next.disks[i];

		begin(disk, json_object_array_get_idx(devices, i));
		for (size_t old = 0; old < view->count; old++)
			if (strcmp(json_text_at(view->disks[old].status, "/id"),
				   json_text_at(disk->status, "/id")) == 0)
				follow(disk, &view->disks[old], seconds_since_last);
	}
	qsort(next.disks, next.count, sizeof(*next.disks), by_name);
	view_free(view);
	*view = next;
	return 0;
}

void view_free(struct view *view)
{
	json_object_put(view->status);
	free(view->disks);
}
