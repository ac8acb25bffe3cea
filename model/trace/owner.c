#include "model/trace/owner.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define HEX "0123456789abcdef"
#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12 /* as `docker ps` shows it */
#define POD_UID_BYTES 36
#define STATIC_POD_UID_BYTES 32

/* What a path has shown so far, from the root down. Of each kind, the outermost counts. */
struct findings {
	char pod[OWNER_CGROUP_BYTES], container[OWNER_CGROUP_BYTES];
	char user[OWNER_CGROUP_BYTES], unit[OWNER_CGROUP_BYTES];
};

const char *owner_kind_name(enum owner_kind kind)
{
	static const char *const names[] = {"unknown", "process", "kernel", "writeback"};

	return names[kind];
}

/* The rest of the text, or NULL if it does not start so. */
static const char *after(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static bool has_type(const char *name, const char *type)
{
	const char *dot = strrchr(name, '.');

	return dot && dot > name && strcmp(dot + 1, type) == 0;
}

/* "pod<UID>" with the cgroupfs driver, and "kubepods-burstable-pod<U_I_D>.slice" with systemd's. */
static void find_pod(const char *name, char *pod)
{
	const char *inner = strstr(name, "-pod");
	const char *uid = after(inner && strstr(name, "kubepods") ? inner + 1 : name, "pod");
	size_t length = uid ? strspn(uid, HEX "-_") : 0;

	if (length != POD_UID_BYTES && length != STATIC_POD_UID_BYTES)
		return;
	snprintf(pod, OWNER_CGROUP_BYTES, "pod:%.*s", (int)length, uid);
	for (char *mark = pod; (mark = strchr(mark, '_'));)
		*mark = '-';
}

/*
 * An ID after its runtime's prefix, or alone in its runtime's cgroup. "libpod-payload-" is left
 * out, as podman puts that in the service which runs the container, and that has the better name.
 */
static void find_container(const char *parent, const char *name, char *container)
{
	static const char *const runtimes[][2] = {
		{"docker-", "docker"},	      {"libpod-", "podman"},
		{"libpod-conmon-", "podman"}, {"cri-containerd-", "containerd"},
		{"nerdctl-", "containerd"},   {"crio-", "crio"},
		{"crio-conmon-", "crio"},     {"", NULL},
	};
	const char *lxc = strcmp(parent, "lxc") == 0 ? name : after(name, "lxc.payload.");

	if (lxc || (lxc = after(name, "lxc.monitor.")))
		snprintf(container, OWNER_CGROUP_BYTES, "lxc:%s", lxc);
	for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
		const char *id = after(name, runtimes[i][0]), *runtime = runtimes[i][1];

		if (!id || strspn(id, HEX) != CONTAINER_ID_DIGITS)
			continue;
		if (!runtime)
			runtime = strcmp(parent, "docker") == 0 ? "docker" : "container";
		snprintf(container, OWNER_CGROUP_BYTES, "%s:%.*s", runtime, SHORT_ID_DIGITS, id);
	}
}

/* What is beneath a unit is its own affair, except beneath a user's manager. */
static void find_unit(const char *name, struct findings *found)
{
	static const char *const types[] = {"service", "scope", "socket", "mount", "swap"};

	if (!*found->user && after(name, "user-") && has_type(name, "slice"))
		snprintf(found->user, sizeof(found->user), "%.*s", (int)strcspn(name, "."), name);
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (has_type(name, types[i]))
			snprintf(found->unit, sizeof(found->unit), "%s", name);
}

struct owner_unit owner_unit(const struct owner *owner)
{
	char path[OWNER_CGROUP_BYTES], text[2 * OWNER_CGROUP_BYTES], *rest = path;
	struct findings found = {""};
	const char *parent = "";
	struct owner_unit unit;

	snprintf(path, sizeof(path), "%s", owner->cgroup);
	for (const char *name; (name = strtok_r(rest, "/", &rest)); parent = name) {
		if (!*found.pod)
			find_pod(name, found.pod);
		if (!*found.container)
			find_container(parent, name, found.container);
		if (!*found.container && (!*found.unit || after(found.unit, "user@")))
			find_unit(name, &found);
	}
	/* A user may name a cgroup as they like, so whose it is always shows. */
	const char *inner = *found.pod	       ? found.pod
			    : *found.container ? found.container
					       : found.unit;
	snprintf(text, sizeof(text), "%s%s%s", found.user, *found.user && *inner ? "/" : "", inner);
	text_copy_printable(unit.text, sizeof(unit.text), text);
	return unit;
}
