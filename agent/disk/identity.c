#include "agent/disk/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "agent/disk/sysfs.h"
#include "base/units.h"
#include "model/peers/drive_model.h"

#define HASH_ROOM 10
#define VPD_HEADER_BYTES 4

/* Runs of spaces, with which drives pad their fields, become one. */
static struct identity compose(const char *prefix, const char *text)
{
	struct identity id;
	size_t length = (size_t)snprintf(id.text, sizeof(id.text) - HASH_ROOM, "%.200s", prefix);

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (length + 4 + HASH_ROOM > sizeof(id.text)) {
			snprintf(id.text + length, HASH_ROOM, "~%08lx",
				 crc32_z(0, c, strlen((const char *)c)) & 0xffffffff);
			break;
		}
		if (*c == ' ' && c[1] == ' ')
			continue;
		length += (size_t)snprintf(id.text + length, 4,
					   *c < ' ' || *c > '~' || *c == '%' ? "%%%02X" : "%c", *c);
	}
	return id;
}

/* The device's path, less the numbers that the kernel hands out in order of discovery. */
static struct sysfs_text place_of(const char *name)
{
	static const char *const counted[] = {"host", "target", "ata",	  "virtio",
					      "nvme", "usb",	"session"};
	struct sysfs_text path = sysfs_target("/sys/block/%s/device", name), place = {0};
	char *rest = path.text + (path.length ? strlen("/sys/devices/") : 0);

	for (char *part; path.length && (part = strsep(&rest, "/"));) {
		bool skip = false;

		for (size_t i = 0; i < COUNT_OF(counted); i++)
			skip |= strncmp(part, counted[i], strlen(counted[i])) == 0;
		/* An ATA port keeps its number within its controller. */
		if (strncmp(part, "ata", 3) == 0)
			snprintf(part, strlen(part) + 1, "p%" PRIu64,
				 sysfs_number("/sys/class/ata_port/%s/port_no", part));
		else if (skip)
			continue;
		/*
		 * A SCSI address is host:channel:target:lun, and the host is one of those numbers.
		 */
		if (!rest && strspn(part, "0123456789:") == strlen(part) && strchr(part, ':'))
			part = strchr(part, ':') + 1;
		place.length += (size_t)snprintf(place.text + place.length,
						 sizeof(place.text) - place.length, "%s%s",
						 place.length ? "/" : "", part);
	}
	if (!place.length)
		snprintf(place.text, sizeof(place.text), "%s", name);
	return place;
}

static struct identity identity_of_loop(const char *name, struct sysfs_text *file)
{
	static const char deleted[] = " (deleted)";
	uint64_t offset = sysfs_number("/sys/block/%s/loop/offset", name);
	char prefix[32] = "loop:";

	if (file->length > strlen(deleted) &&
	    strcmp(file->text + file->length - strlen(deleted), deleted) == 0)
		file->text[file->length - strlen(deleted)] = '\0';
	if (offset)
		snprintf(prefix, sizeof(prefix), "loop+%" PRIu64 ":", offset);
	return compose(prefix, file->text);
}

struct identity identity_of(const char *name)
{
	static const struct {
		const char *attribute, *prefix;
	} sources[] = {
		{"wwid", "wwid:"},	      /* NVMe */
		{"device/wwid", "wwid:"},     /* SCSI and SATA */
		{"serial", "serial:"},	      /* virtio */
		{"device/serial", "serial:"}, /* MMC */
	};
	struct sysfs_text value = sysfs_read("/sys/block/%s/loop/backing_file", name);

	if (value.length)
		return identity_of_loop(name, &value);
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		value = sysfs_read("/sys/block/%s/%s", name, sources[i].attribute);
		if (value.text[0])
			return compose(sources[i].prefix, value.text);
	}
	value = sysfs_read("/sys/block/%s/device/vpd_pg80", name);
	const char *serial = value.text + VPD_HEADER_BYTES;
	serial += strspn(serial, " ");
	if (value.length > VPD_HEADER_BYTES && *serial)
		return compose("serial:", serial);
	return compose("path:", place_of(name).text);
}

struct identity identity_placed(const struct identity *shared, const char *name)
{
	char prefix[sizeof(shared->text)];

	snprintf(prefix, sizeof(prefix), "%.160s@", shared->text);
	return compose(prefix, place_of(name).text);
}

struct identity identity_of_model(const char *name)
{
	struct sysfs_text model = sysfs_read("/sys/block/%s/device/model", name);
	char prefix[32];

	if (!drive_model_names_hardware(model.text))
		return (struct identity){""};
	snprintf(prefix, sizeof(prefix), "%" PRIu64 ":", sysfs_number("/sys/block/%s/size", name));
	return compose(prefix, model.text);
}
