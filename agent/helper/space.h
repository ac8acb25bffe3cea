/* The two ways to learn how full a disk is. Either may block for as long as the disk does. */
#ifndef AGENT_HELPER_SPACE_H
#define AGENT_HELPER_SPACE_H

#include "agent/helper/protocol.h"

/* In bytes. It needs privilege only to get through a private folder above the mount point. */
int space_of_filesystem(const char *mount_point, struct space *space, struct error *err);

/* In blocks, as the drive itself counts them. */
int space_of_namespace(const char *name, struct space *space, struct error *err);

/*
 * From the 4 KiB of an Identify Namespace. The size is 0 without thin provisioning, as the drive
 * may then give its whole capacity as used, whatever it holds.
 */
struct space space_of_identity(const void *data);

#endif
