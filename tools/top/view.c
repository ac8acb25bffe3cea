#include "tools/top/view.h"

#include <stdlib.h>
#include <string.h>

#include "agent/trace/histogram.h"

static double bucket_of(json_object *disk, size_t bucket)
{
	return json_object_get_double(
		       json_object_array_get_idx(json_at(disk, "/latency/read/counts"), bucket)) +
	       json_object_get_double(
		       json_object_array_get_idx(json_at(disk, "/latency/write/counts"), bucket));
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

static void follow(struct view_disk *disk, const struct view_disk *before, double seconds)
{
	double counts[HISTOGRAM_BUCKETS], total = 0;

	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		total += counts[i] = bucket_of(disk->status, i) - bucket_of(before->status, i);
	double completed = json_number_at(disk->status, "/completed") -
			   json_number_at(before->status, "/completed");
	/* Below zero, the agent has started again. */
	disk->iops = completed < 0 ? NAN : completed / seconds;
	disk->p50_ns = percentile_of(counts, total, 0.5);
	disk->p99_ns = disk->past_p99_ns[0] = percentile_of(counts, total, 0.99);
	memcpy(disk->past_p99_ns + 1, before->past_p99_ns, (VIEW_SECONDS - 1) * sizeof(double));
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

		*disk = (struct view_disk){json_object_array_get_idx(devices, i), NAN, NAN, NAN};
		for (size_t second = 0; second < VIEW_SECONDS; second++)
			disk->past_p99_ns[second] = NAN;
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
