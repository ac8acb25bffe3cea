#include "agent/serve/status.h"

#include "agent/core/log_queue.h"
#include "base/clock.h"

json_object *status_object(const struct status_sources *sources, enum status_detail detail)
{
	json_object *status = json_object_new_object();

	json_put_text(status, "version", BLKCAST_VERSION);
	json_put_count(status, "uptime_s",
		       (uint64_t)((clock_now_ns() - sources->started_ns) / NS_PER_S));
	json_put_count(status, "log_dropped", log_queue_dropped());
	disk_table_describe(sources->table, status, detail);
	return status;
}
