/* One round of polling: asks every path, works out which drive each reading is of, and assesses it.
 */
#ifndef AGENT_SMART_ROUND_H
#define AGENT_SMART_ROUND_H

#include "agent/smart/smart.h"

/* Polls the paths that are in the table. */
int round_run(struct smart *smart, const struct poller *poller, struct error *err);

/* Hands the table to the history thread, unless what was saved before has yet to be read. */
void round_save_drives(struct smart *smart);

#endif
