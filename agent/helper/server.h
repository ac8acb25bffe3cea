/*
 * The helper process: all of blkcast that stays root. It does the jobs in protocol.h and no more.
 */
#ifndef AGENT_HELPER_SERVER_H
#define AGENT_HELPER_SERVER_H

#include "agent/helper/protocol.h"

/* In a new child: attaches the probes, and serves the socket until the agent closes it. */
_Noreturn void helper_main(int socket, struct helper_settings settings);

#endif
