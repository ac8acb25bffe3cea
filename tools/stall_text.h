/* Stalls for people to read, from their JSON. Times are local. */
#ifndef TOOLS_STALL_TEXT_H
#define TOOLS_STALL_TEXT_H

#include "base/json.h"

/* Repeats share a row, unless they are `ranked`: then each has its own, with the time that it lost.
 */
void stall_text_print_table(json_object *stalls, bool ranked);

/* All that is known of one. */
void stall_text_print_evidence(json_object *stall);

#endif
