/* Stalls for people to read, from their JSON. Times are local. */
#ifndef TOOLS_STALL_TEXT_H
#define TOOLS_STALL_TEXT_H

#include "base/json.h"

/* A row for each. With `with_lost`, there is a column for the time lost. */
void stall_text_print_table(json_object *stalls, bool with_lost);

/* All that is known of one. */
void stall_text_print_evidence(json_object *stall);

#endif
