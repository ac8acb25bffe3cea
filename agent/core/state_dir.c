#include "agent/core/state_dir.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/log.h"
#include "base/output.h"
#include "base/quarantine.h"

#define READABLE_BYTES 100

int state_dir_fd(const struct state_dir *dir)
{
	return dir->await ? dir->await(dir->context, dir) : dir->fd;
}

struct state_path state_dir_path(const struct state_dir *dir, const char *file)
{
	struct state_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d/%s", state_dir_fd(dir), file);
	return path;
}

bool state_dir_has(const struct state_dir *dir, const char *file)
{
	return state_dir_fd(dir) >= 0 &&
	       (faccessat(state_dir_fd(dir), file, F_OK, 0) == 0 || errno != ENOENT);
}

int state_dir_fail(const struct state_dir *dir, struct error *err)
{
	struct state_path prefix = state_dir_path(dir, "");
	struct error old = *err;
	const char *at = strstr(old.text, prefix.text);

	if (state_dir_fd(dir) < 0)
		return fail(err, "%s could not be written when the agent started", dir->name);
	return at ? fail(err, "%.*s%s/%s", (int)(at - old.text), old.text, dir->name,
			 at + strlen(prefix.text))
		  : -1;
}

int state_dir_write(const struct state_dir *dir, const char *file, const char *text,
		    struct error *err)
{
	struct output *out = output_open(state_dir_path(dir, file).text, OUTPUT_PLAIN, err);

	if (out && output_write(out, text, strlen(text), err) == 0)
		return output_commit(out, err) < 0 ? state_dir_fail(dir, err) : 0;
	output_discard(out);
	return state_dir_fail(dir, err);
}

struct state_name state_name_for(const char *identity, const char *kind)
{
	char readable[READABLE_BYTES + 1] = "";
	struct state_name name;

	for (size_t i = 0; identity[i] && i < READABLE_BYTES; i++)
		readable[i] = isalnum((unsigned char)identity[i]) ? identity[i] : '_';
	snprintf(name.text, sizeof(name.text), "%s-%08lx-%s.safetensors", readable,
		 crc32_z(0, (const Bytef *)identity, strlen(identity)), kind);
	return name;
}

void state_dir_quarantine(const struct state_dir *dir, const char *file, const char *disk_name,
			  struct error *why)
{
	char kept[QUARANTINE_NAME_BYTES];

	state_dir_fail(dir, why);
	if (quarantine_file(state_dir_path(dir, file).text, kept) == 0)
		log_line("%s: cannot use the stored %s; kept it as %s, and learning afresh",
			 disk_name, why->text, basename(kept));
	else
		log_line("%s: cannot use the stored %s, nor set it aside: %m", disk_name,
			 why->text);
}
