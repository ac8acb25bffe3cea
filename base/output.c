#include "base/output.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_NAME(unique) ".blkcast-" unique ".part"

typedef int add_filter_fn(struct archive *archive);

struct output {
	struct archive *archive;   /* NULL between a mark and the next write */
	add_filter_fn *add_filter; /* NULL for none */
	int failure;		   /* the errno of a write. Nothing is written after it */
	off_t written, marked;
	int fd;
	int folder;	/* -1 when writing in place */
	char draft[40]; /* the hidden name; empty once there is nothing to remove */
	char name[NAME_MAX + 1];
	char path[PATH_MAX];
};

static int fail_archive(const struct output *out, struct error *err)
{
	int cause = out->failure ? out->failure : archive_errno(out->archive);

	return fail(err, "%s: cannot write: %s", out->path,
		    cause > 0 ? strerror(cause) : archive_error_string(out->archive));
}

/* `old` is the file to be replaced, if any: the new one is to be no more widely readable. */
static int open_draft(struct output *out, const struct stat *old)
{
	char target[PATH_MAX], draft[sizeof(out->draft)];
	struct stat link;
	unsigned long long random;

	/* Replace what a link points to, not the link. */
	if (old && lstat(out->path, &link) == 0 && S_ISLNK(link.st_mode)) {
		if (!realpath(out->path, target))
			return -1;
	} else {
		memcpy(target, out->path, sizeof(target));
	}
	const char *slash = strrchr(target, '/');
	size_t length =
		(size_t)snprintf(out->name, sizeof(out->name), "%s", slash ? slash + 1 : target);
	if (length == 0 || length >= sizeof(out->name)) {
		errno = length ? ENAMETOOLONG : ENOENT;
		return -1;
	}
	out->folder = open(dirname(target), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (out->folder < 0 || getrandom(&random, sizeof(random), 0) < 0)
		return -1;
	snprintf(draft, sizeof(draft), DRAFT_NAME("%016llx"), random);
	out->fd = openat(out->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			 old ? old->st_mode & 0666 : 0666);
	if (out->fd >= 0)
		memcpy(out->draft, draft, sizeof(draft));
	return out->fd;
}

static int open_target(struct output *out, struct error *err)
{
	struct stat old;
	bool exists = stat(out->path, &old) == 0;

	if (exists && S_ISBLK(old.st_mode))
		return fail(err, "%s: is a block device, and blkcast never writes to one",
			    out->path);
	if (exists && !S_ISREG(old.st_mode))
		out->fd = open(out->path, O_WRONLY | O_CLOEXEC);
	else
		open_draft(out, exists ? &old : NULL);
	return out->fd < 0 ? fail(err, "%s: cannot write: %m", out->path) : 0;
}

/* Not by libarchive's numbers for them, which would link in every filter that it has. */
static add_filter_fn *filter_for(const char *path)
{
	const char *suffix = strrchr(path, '.');

	if (suffix && strcmp(suffix, ".gz") == 0)
		return archive_write_add_filter_gzip;
	if (suffix && strcmp(suffix, ".xz") == 0)
		return archive_write_add_filter_xz;
	if (suffix && strcmp(suffix, ".zst") == 0)
		return archive_write_add_filter_zstd;
	return NULL;
}

/* A failure is noted here and not told to libarchive, which can lose one as it closes. */
static la_ssize_t write_block(struct archive *archive, void *context, const void *block,
			      size_t size)
{
	struct output *out = context;

	for (size_t done = 0; !out->failure && done < size;) {
		ssize_t wrote = write(out->fd, (const char *)block + done, size - done);

		if (wrote > 0)
			done += (size_t)wrote;
		else if (wrote == 0 || errno != EINTR)
			out->failure = wrote ? errno : EIO;
	}
	out->written += (off_t)size;
	return (la_ssize_t)size;
}

static int start_stream(struct output *out, struct error *err)
{
	struct archive_entry *entry = archive_entry_new();
	struct archive *archive = out->archive = archive_write_new();

	if (!entry || !archive) {
		archive_entry_free(entry);
		return fail_no_memory(err);
	}
	archive_entry_set_filetype(entry, AE_IFREG);
	/* The quickest level, because a recording is compressed as fast as a disk does I/O. */
	bool failed =
		(out->add_filter &&
		 (out->add_filter(archive) ||
		  archive_write_set_filter_option(archive, NULL, "compression-level", "1"))) ||
		archive_write_set_format_raw(archive) ||
		archive_write_set_bytes_per_block(archive, 1 << 16) ||
		archive_write_set_bytes_in_last_block(archive, 1) ||
		archive_write_open(archive, out, NULL, write_block, NULL) ||
		archive_write_header(archive, entry);
	archive_entry_free(entry);
	return failed ? fail_archive(out, err) : 0;
}

struct output *output_open(const char *path, enum output_packing packing, struct error *err)
{
	if (strlen(path) >= PATH_MAX) {
		error_format(err, "%.40s...: the name is too long", path);
		return NULL;
	}
	struct output *out = calloc(1, sizeof(*out));
	if (!out) {
		(void)fail_no_memory(err);
		return NULL;
	}
	out->fd = out->folder = -1;
	snprintf(out->path, sizeof(out->path), "%s", path);
	out->add_filter = packing == OUTPUT_BY_NAME ? filter_for(path) : NULL;
	if (open_target(out, err) < 0 || start_stream(out, err) < 0) {
		output_discard(out);
		return NULL;
	}
	return out;
}

int output_write(struct output *out, const void *data, size_t size, struct error *err)
{
	if (!out->archive && start_stream(out, err) < 0)
		return -1;
	if (archive_write_data(out->archive, data, size) != (la_ssize_t)size || out->failure)
		return fail_archive(out, err);
	return 0;
}

int output_mark(struct output *out, struct error *err)
{
	if (out->archive && (archive_write_close(out->archive) != ARCHIVE_OK || out->failure))
		return fail_archive(out, err);
	archive_write_free(out->archive);
	out->archive = NULL;
	out->marked = out->written;
	return 0;
}

bool output_give(struct output *out, uint32_t user)
{
	return !out->draft[0] || fchown(out->fd, user, (gid_t)-1) == 0;
}

static int publish(struct output *out, struct error *err)
{
	if (out->folder < 0)
		return 0;
	if (fsync(out->fd) < 0 || renameat(out->folder, out->draft, out->folder, out->name) < 0)
		return fail(err, "%s: cannot write: %m", out->path);
	out->draft[0] = '\0';
	/* The file is whole either way, and some filesystems cannot sync a folder. */
	fsync(out->folder);
	return 0;
}

int output_commit(struct output *out, struct error *err)
{
	int result = output_mark(out, err) < 0 ? -1 : publish(out, err);

	output_discard(out);
	return result;
}

int output_leave(struct output *out, struct error *err)
{
	if (out->archive)
		out->failure = ECANCELED;
	int result = out->failure && ftruncate(out->fd, out->marked) < 0
			     ? fail(err, "%s: cannot cut it short: %m", out->path)
			     : 0;

	out->draft[0] = '\0';
	output_discard(out);
	return result;
}

void output_discard(struct output *out)
{
	if (!out)
		return;
	archive_write_free(out->archive);
	if (out->draft[0])
		unlinkat(out->folder, out->draft, 0);
	if (out->fd >= 0)
		close(out->fd);
	if (out->folder >= 0)
		close(out->folder);
	free(out);
}

bool output_is_temporary(const char *name)
{
	return fnmatch(DRAFT_NAME("*"), name, 0) == 0;
}

int output_check(const char *path, struct error *err)
{
	struct stat target;

	/* Opening and closing a pipe would tell its reader that the data has ended. */
	if (stat(path, &target) == 0 && S_ISFIFO(target.st_mode))
		return 0;
	struct output *out = output_open(path, OUTPUT_PLAIN, err);
	int result = out ? 0 : -1;
	output_discard(out);
	return result;
}
