/*
 * The helper process: all of blkcast that stays root. It does the jobs in protocol.h and no more.
 */
#ifndef AGENT_HELPER_SERVER_H
#define AGENT_HELPER_SERVER_H

#include "agent/helper/protocol.h"

/* Attaches the probes and serves the socket until the agent closes it. Returns an exit status. */
int helper_serve(int socket, struct helper_settings settings);

#endif
