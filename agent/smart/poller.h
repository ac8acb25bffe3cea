/* Reads every drive through smartctl, all at once, so that one that hangs holds up no other. */
#ifndef AGENT_SMART_POLLER_H
#define AGENT_SMART_POLLER_H

#include <stdatomic.h>

#include "agent/core/helper_client.h"
#include "agent/helper/smart_device.h"
#include "model/failure/input/smartctl.h"

#define POLLER_MAX_DRIVES 256

struct poller {
	const struct helper *helper;
	const atomic_bool *stopping;
};

/* Visits each device that smartctl finds, without opening any. */
int poller_scan(const struct poller *poller, smart_device_fn *visit, void *context,
		struct error *err);

/* Hears of each drive as soon as it is done: a report, or else NULL and why there is none. */
typedef void poller_report_fn(void *context, size_t index, const struct smartctl_report *report,
			      const char *problem);

/* Takes at most POLLER_MAX_DRIVES. Time spent in `on_report` makes no other drive late. */
void poller_poll(const struct poller *poller, const struct smart_device *devices, size_t count,
		 poller_report_fn *on_report, void *context);

#endif
