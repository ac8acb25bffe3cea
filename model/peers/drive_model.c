#include "model/peers/drive_model.h"

#include <fnmatch.h>
#include <stddef.h>

#include "base/units.h"

/*
 * The drives that a cloud attaches directly are hardware, and are not here: "Amazon EC2 NVMe
 * Instance Storage", "Microsoft NVMe Direct Disk", and Google's "nvme_card" and "EphemeralDisk".
 */
/* clang-format off */
static const char *const volumes[] = {
	/* RAID controllers */
	"*logical*", "*raid*", "*perc*", "*mr9*", "*smc3[01]08*",
	/* Arrays, and iSCSI and NVMe targets */
	"lun*", "*flasharray*", "vv", "2145", "symmetrix", "open-v*", "*iscsi*", "iblock", "fileio", "linux",
	/* Hypervisors, and Azure's SCSI disks */
	"*virtual*", "*harddisk*", "vdisk",
	/* Amazon and Alibaba Cloud; Azure; Google */
	"*elastic?block*", "*nvme?accelerator*", "*persistentdisk*", "nvme?card-pd*",
	/* Oracle, DigitalOcean, Hetzner, Scaleway and others */
	"*volume*", "*block?storage*", "b?ssd", "sbs",
};
/* clang-format on */

bool drive_model_names_hardware(const char *model)
{
	for (size_t i = 0; i < COUNT_OF(volumes); i++)
		if (fnmatch(volumes[i], model, FNM_CASEFOLD) == 0)
			return false;
	return *model;
}
