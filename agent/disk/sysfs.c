#include "agent/disk/sysfs.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_PATH(path, format)                            \
	do {                                                 \
		va_list args;                                \
		va_start(args, format);                      \
		vsnprintf(path, sizeof(path), format, args); \
		va_end(args);                                \
	} while (0)

struct sysfs_text sysfs_read(const char *format, ...)
{
	struct sysfs_text value = {0};
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return value;
	ssize_t got = read(fd, value.text, sizeof(value.text) - 1);
	close(fd);
	size_t start = 0, end = got > 0 ? (size_t)got : 0;
	while (end && isspace((unsigned char)value.text[end - 1]))
		end--;
	while (start < end && isspace((unsigned char)value.text[start]))
		start++;
	value.length = end - start;
	memmove(value.text, value.text + start, value.length);
	value.text[value.length] = '\0';
	return value;
}

uint64_t sysfs_number(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return strtoull(sysfs_read("%s", path).text, NULL, 10);
}

bool sysfs_exists(const char *format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, format);
	return access(path, F_OK) == 0;
}

struct sysfs_text sysfs_target(const char *format, ...)
{
	struct sysfs_text value = {0};
	char path[PATH_MAX];

	_Static_assert(sizeof(value.text) >= PATH_MAX, "realpath needs the room");
	FORMAT_PATH(path, format);
	if (!realpath(path, value.text))
		value.text[0] = '\0';
	value.length = strlen(value.text);
	return value;
}

glob_t sysfs_glob(const char *format, ...)
{
	glob_t found = {0};
	char pattern[PATH_MAX];

	FORMAT_PATH(pattern, format);
	glob(pattern, 0, NULL, &found);
	return found;
}
