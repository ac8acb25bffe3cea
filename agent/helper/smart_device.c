#include "agent/helper/smart_device.h"

#include <regex.h>
#include <string.h>

#include "base/json.h"

#define SCANNED_NAME "^/dev/(sd[a-z]+|nvme[0-9]+(n[0-9]+)?|bus/[0-9]+|bsg/sssraid[0-9]+)$"
#define KERNEL_NAME "^(sd[a-z]|(sg|nvme|md|dm-)[0-9])[a-z0-9]*(:|$)"
#define ANY_NAME "^/dev(/[A-Za-z0-9_][A-Za-z0-9_.:+@=#-]*)+$"

/* Not jmb39x or jms56x, for which smartctl writes its commands to a sector of the disk. */
#define SAT "sat(,auto)?(,1[26])?"
#define BEHIND "(" SAT "\\+)?(3ware|aacraid|areca|cciss|hpt|megaraid|sssraid),[0-9]+([,/][0-9]+)*"
#define BRIDGE "(usb|snt)[a-z0-9]+(,[0-9a-fpx]+)*"
#define ANY_TYPE "^(auto|ata|scsi|nvme(,0x[0-9a-f]+)?|" SAT "|" BRIDGE "|" BEHIND ")$"

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return found;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool smart_device_equal(const struct smart_device *a, const struct smart_device *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->type, b->type) == 0;
}

bool smart_device_is_behind(const struct smart_device *device)
{
	return strchr(device->type, ',') && matches("^" BEHIND "$", device->type);
}

/* For cciss,N and most bridges, smartctl reports a type that lacks part of the address. */
bool smart_device_may_be(const struct smart_device *device, const char *type)
{
	if (strcmp(type, device->type) == 0)
		return true;
	if (starts_with(device->type, "megaraid,"))
		return starts_with(type, "sat+") &&
		       strcmp(type + strlen("sat+"), device->type) == 0;
	return strcmp(device->type, "auto") == 0 && !device->usb &&
	       (strcmp(type, "sat") == 0 || strcmp(type, "scsi") == 0 || strcmp(type, "nvme") == 0);
}

int smart_device_parse(const char *text, struct smart_device *device, struct error *err)
{
	/* A link in /dev/disk may hold colons too, but those are followed by digits. */
	const char *colon = strrchr(text, ':');
	bool typed = colon && !matches("^:[0-9][0-9a-f]*([.-].*)?$", colon);
	size_t length = typed ? (size_t)(colon - text) : strlen(text);
	const char *type = typed ? colon + 1 : "auto";

	*device = (struct smart_device){.named = true};
	int size = snprintf(device->name, sizeof(device->name), "%s%.*s",
			    matches(KERNEL_NAME, text) ? "/dev/" : "", (int)length, text);
	snprintf(device->type, sizeof(device->type), "%s", type);
	if ((size_t)size >= sizeof(device->name) || !matches(ANY_NAME, device->name))
		return fail(err, "expected a path under /dev of under %zu bytes, such as /dev/sda",
			    sizeof(device->name));
	if (strlen(type) >= sizeof(device->type) || !matches(ANY_TYPE, type))
		return fail(err,
			    "expected one of smartctl's types that only read, such as cciss,0");
	return 0;
}

bool smart_device_each_scanned(const char *scan, smart_device_fn *visit, void *context)
{
	json_object *root = json_tokener_parse(scan), *list = json_at(root, "/devices");
	bool is_json = root != NULL;

	for (size_t i = 0; i < json_length(list); i++) {
		json_object *entry = json_object_array_get_idx(list, i);
		const char *type = json_text_at(entry, "/type");
		struct smart_device device = {.usb = starts_with(type, "usb") ||
						     starts_with(type, "snt") ||
						     starts_with(type, "sat,")};

		snprintf(device.name, sizeof(device.name), "%s", json_text_at(entry, "/name"));
		/* The scan opens nothing, so it cannot tell SATA from SCSI. */
		snprintf(device.type, sizeof(device.type), "%s",
			 device.usb || strcmp(type, "scsi") == 0 ? "auto" : type);
		if (device.name[0] && device.type[0])
			visit(context, &device);
	}
	json_object_put(root);
	return is_json;
}

bool smart_device_is_usual(const struct smart_device *device)
{
	return matches(SCANNED_NAME, device->name) && matches(ANY_TYPE, device->type);
}
