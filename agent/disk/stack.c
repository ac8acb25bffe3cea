#include "agent/disk/stack.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define HOST_ROOT_VARIABLE "BLKCAST_HOST_ROOT"

static bool is_running(const char *member)
{
	return strcmp(sysfs_read("%s/device/state", member).text, "running") == 0;
}

/* `members` are the folders of all that lie beneath `holder`. */
static bool is_serving(const char *holder, const glob_t *members, size_t index)
{
	const char *member = members->gl_pathv[index];

	if (strstr(sysfs_read("/sys/block/%s/md/dev-%s/state", holder, basename(member)).text,
		   "faulty"))
		return false;
	if (strncmp(sysfs_read("/sys/block/%s/dm/uuid", holder).text, "mpath-", 6) != 0 ||
	    is_running(member))
		return true;
	for (size_t i = 0; i < members->gl_pathc; i++)
		if (is_running(members->gl_pathv[i]))
			return false;
	return true;
}

void stack_each_leaf_of(const char *name, unsigned walk, stack_name_fn *visit, void *context)
{
	bool partition = sysfs_exists("/sys/class/block/%s/partition", name);
	struct sysfs_text whole =
		sysfs_target("/sys/class/block/%s%s", name, partition ? "/.." : "");

	if (*name && !whole.length && walk & STACK_GONE_TOO)
		visit(context, name);
	if (!*name || !whole.length)
		return;
	glob_t below = sysfs_glob("/sys/block/%s/slaves/*", basename(whole.text));
	if (below.gl_pathc == 0)
		visit(context, basename(whole.text));
	for (size_t i = 0; i < below.gl_pathc; i++)
		if (!(walk & STACK_SERVING) || is_serving(basename(whole.text), &below, i))
			stack_each_leaf_of(basename(below.gl_pathv[i]), walk, visit, context);
	globfree(&below);
}

void stack_each_leaf(const char *name, stack_name_fn *visit, void *context)
{
	stack_each_leaf_of(name, 0, visit, context);
}

struct sysfs_text stack_name_of(dev_t device)
{
	struct sysfs_text path = sysfs_target("/sys/dev/block/%u:%u", major(device), minor(device)),
			  name = {0};

	name.length = (size_t)snprintf(name.text, sizeof(name.text), "%s", basename(path.text));
	return name;
}

dev_t stack_parse_device(const char *text)
{
	char *minor;
	unsigned major = (unsigned)strtoul(text, &minor, 10);

	return makedev(major, *minor ? (unsigned)strtoul(minor + 1, NULL, 10) : 0);
}

/* The kernel writes white space and backslashes in these fields as \ and three octal digits. */
static char *next_field(char **line)
{
	char *field = *line ? strsep(line, " \n") : NULL, *to = field;

	if (!field)
		return "";
	for (const char *from = field; *from; to++) {
		bool escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;

		*to = (char)(escape ? (from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7)
				    : *from);
		from += escape ? 4 : 1;
	}
	*to = '\0';
	return field;
}

/* id parent major:minor root point options [tags...] - type source options */
static struct mount parse_mount(char *line)
{
	struct mount mount;

	next_field(&line);
	next_field(&line);
	mount.device = stack_parse_device(next_field(&line));
	mount.root = next_field(&line);
	mount.path = next_field(&line);
	while (line && strcmp(next_field(&line), "-") != 0)
		;
	mount.type = next_field(&line);
	mount.source = next_field(&line);
	return mount;
}

struct host_root {
	const char *text;
	int length; /* without any slash at its end */
};

static struct host_root host_root(void)
{
	const char *text = getenv(HOST_ROOT_VARIABLE);
	struct host_root root = {text ? text : "", text ? (int)strlen(text) : 0};

	while (root.length && root.text[root.length - 1] == '/')
		root.length--;
	return root;
}

void stack_reach(const char *host_path, char path[PATH_MAX])
{
	struct host_root root = host_root();

	snprintf(path, PATH_MAX, "%.*s%s", *host_path == '/' ? root.length : 0, root.text,
		 host_path);
}

/* NULL if the path is not beneath the root. */
static const char *point_on_host(struct host_root root, const char *path)
{
	if (strncmp(path, root.text, (size_t)root.length) != 0)
		return NULL;
	path += root.length;
	return *path == '/' ? path : *path ? NULL : "/";
}

int stack_each_mount(void (*visit)(void *context, const struct mount *mount), void *context,
		     struct error *err)
{
	FILE *file = fopen(STACK_MOUNTINFO, "re");
	char *line = NULL;
	size_t room = 0;
	struct host_root root = host_root();

	if (!file)
		return fail(err, STACK_MOUNTINFO ": %m");
	while (getline(&line, &room, file) > 0) {
		struct mount mount = parse_mount(line);

		mount.point = point_on_host(root, mount.path);
		if (mount.point)
			visit(context, &mount);
	}
	free(line);
	fclose(file);
	return 0;
}

static void note_root(void *found, const struct mount *mount)
{
	*(bool *)found |= strcmp(mount->point, "/") == 0;
}

int stack_check_host_root(struct error *err)
{
	struct host_root root = host_root();
	bool found = !root.length;

	if (!found && stack_each_mount(note_root, &found, err) < 0)
		return -1;
	return found ? 0
		     : fail(err,
			    HOST_ROOT_VARIABLE
			    " is %s, where nothing is mounted, so disks' mounts and space are unknown; mount the host's root there",
			    root.text);
}

/* Its node may be a link, or may have gone. A path outside /dev could lead through a hung disk. */
static struct sysfs_text name_of_source(const char *source)
{
	struct sysfs_text name = {0};
	struct stat node;

	if (strncmp(source, "/dev/", 5) == 0 && stat(source, &node) == 0 && S_ISBLK(node.st_mode))
		return stack_name_of(node.st_rdev);
	snprintf(name.text, sizeof(name.text), "%s", basename(source));
	return name;
}

/* A btrfs mount has a device number of its own, and names just one of its devices. */
static void each_btrfs_device(const char *source, stack_name_fn *visit, void *context)
{
	struct sysfs_text name = name_of_source(source);
	glob_t all = sysfs_glob("/sys/fs/btrfs/*/devices/*");

	for (size_t i = 0; i < all.gl_pathc; i++) {
		const char *path = all.gl_pathv[i];

		for (size_t j = 0; strcmp(basename(path), name.text) == 0 && j < all.gl_pathc; j++)
			if (strncmp(all.gl_pathv[j], path, (size_t)(basename(path) - path)) == 0)
				visit(context, basename(all.gl_pathv[j]));
	}
	globfree(&all);
}

bool stack_is_on_devices(const struct mount *mount)
{
	return major(mount->device) != 0 || strcmp(mount->type, "btrfs") == 0;
}

void stack_each_device_of(const struct mount *mount, stack_name_fn *visit, void *context)
{
	if (major(mount->device) != 0)
		visit(context, stack_name_of(mount->device).text);
	else if (strcmp(mount->type, "btrfs") == 0)
		each_btrfs_device(mount->source, visit, context);
}
