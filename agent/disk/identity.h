/* A name for a disk that survives a reboot, a new kernel name and, where it can, a move of slot. */
#ifndef AGENT_DISK_IDENTITY_H
#define AGENT_DISK_IDENTITY_H

/* Printable ASCII: any other byte is written %XX. A very long one ends in a hash of the rest. */
struct identity {
	char text[256];
};

/*
 * From the WWID, the serial number or a loop's backing file; failing those, the place on the bus.
 */
struct identity identity_of(const char *name);

/* Adds the place on the bus, for a disk whose identity another disk claims too. */
struct identity identity_placed(const struct identity *shared, const char *name);

/*
 * The maker's model and the size, which disks share with their peers. Empty if it has no model, or
 * is a volume of a RAID controller, a hypervisor or a cloud.
 */
struct identity identity_of_model(const char *name);

#endif
