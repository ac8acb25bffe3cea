#include "model/latency/train/workload.h"

#include <math.h>

#include "model/latency/window.h"

#define WRITE_SHARE_SHIFT 0.2
#define LOG_SHIFT \
	1.0 /* double or half, in geometric means, which bursts and outliers barely move */

void workload_add(struct workload *workload, const struct io *io)
{
	if (!io_moves_data(io) || io->outcome != IO_OK)
		return;
	if (workload->ios > 0 && !io->lost)
		workload->log_gap += window_log((float)(io->issue_ns - workload->last_issue_ns));
	workload->last_issue_ns = io->issue_ns;
	workload->ios++;
	workload->writes += io->op == IO_WRITE;
	workload->log_bytes += window_log((float)io->bytes);
	workload->log_latency += window_log((float)io->latency_ns);
}

const char *workload_shift(const struct workload *before, const struct workload *now)
{
	if (before->ios < WORKLOAD_MIN_IOS || now->ios < WORKLOAD_MIN_IOS)
		return NULL;
	if (fabs(now->writes / now->ios - before->writes / before->ios) > WRITE_SHARE_SHIFT)
		return "the share of writes has changed";
	if (fabs(now->log_bytes / now->ios - before->log_bytes / before->ios) > LOG_SHIFT)
		return "the size of I/Os has changed";
	if (fabs(now->log_gap / now->ios - before->log_gap / before->ios) > LOG_SHIFT)
		return "the rate of I/O has changed";
	if (fabs(now->log_latency / now->ios - before->log_latency / before->ios) > LOG_SHIFT)
		return "the usual latency has changed";
	return NULL;
}
