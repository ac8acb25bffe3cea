/* Which model names make two disks peers. */
#ifndef MODEL_PEERS_DRIVE_MODEL_H
#define MODEL_PEERS_DRIVE_MODEL_H

#include <stdbool.h>

/*
 * False for no name, and for that of a RAID controller's, an array's, a hypervisor's or a cloud's
 * volume: two of those with one name and size may be of different media or tiers. The name may be
 * spelled as in sysfs, or with udev's underscores.
 */
bool drive_model_names_hardware(const char *model);

#endif
