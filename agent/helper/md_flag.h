/*
 * Sets and clears write-mostly on members of md RAID1 arrays. For each flag that it sets, the
 * helper keeps a receipt in a folder that only root can write, and it clears no flag without one.
 * So the agent cannot undo an operator's flag, whatever it asks for or writes in its own files.
 */
#ifndef AGENT_HELPER_MD_FLAG_H
#define AGENT_HELPER_MD_FLAG_H

#include "agent/helper/protocol.h"

#define MD_RECEIPTS_SUBDIR "md-receipts"
#define FLAG_RECORD_NAME "md-flags.csv" /* the agent's own list; see agent/steer/flag_record.h */

/*
 * Makes that folder in the open state directory, unless it is there. Release 0.1.0 kept no
 * receipts, so a new folder gets one for each flag in the agent's `record`, a path within the state
 * directory. That file is believed only this once: pass NULL if the agent could already have
 * written it. Returns -1 and sets errno on failure.
 */
int md_receipts_prepare(int state_dir, const char *record);

/* Does a JOB_MD job. It reads the array afresh, and sets no flag if md_refusal objects. */
int md_flag(const char *state_dir, const struct helper_request *request, struct error *err);

#endif
