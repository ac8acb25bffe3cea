/* The helper process: all of blkcast that stays root. It does the jobs in protocol.h and no more.
 */
#ifndef AGENT_HELPER_SERVER_H
#define AGENT_HELPER_SERVER_H

#include <stdint.h>

/* Attaches the probes and serves the socket until the agent closes it. Returns an exit status. */
int helper_serve(int socket, uint32_t ring_bytes);

#endif
