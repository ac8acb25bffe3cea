#include "base/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/*
 * The bytes go through zlib, which passes on unchanged whatever is not gzip, and then through
 * libarchive. libarchive 3.6 could undo gzip too, but it ignores the checksum.
 */
struct input {
	gzFile gzip;
	struct archive *archive;
	bool ended, several;
	uint64_t unpacked;
	char member[256];
	char block[1 << 16];
};

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
	struct input *in = context;
	int got = gzread(in->gzip, in->block, sizeof(in->block));
	int cause = errno, status;

	gzerror(in->gzip, &status);
	if (status == Z_ERRNO)
		archive_set_error(archive, cause, "%s", strerror(cause));
	else if (status != Z_OK)
		archive_set_error(archive, EILSEQ, "the gzip data is %s",
				  status == Z_BUF_ERROR ? "cut short" : "damaged");
	*block = in->block;
	return status == Z_OK ? got : -1;
}

static int fail_archive(const struct input *in, struct error *err)
{
	const char *cause = archive_error_string(in->archive);

	return fail(err, "%s", cause ? cause : "the compressed data is damaged or cut short");
}

/* Moves to the next file, past folders and macOS's notes. Returns 1, 0 if none is left, or -1. */
static int next_member(struct input *in, struct error *err)
{
	for (;;) {
		struct archive_entry *entry;
		int status = archive_read_next_header(in->archive, &entry);

		if (status == ARCHIVE_EOF)
			return 0;
		if (status < ARCHIVE_WARN)
			return fail_archive(in, err);
		const char *name = archive_entry_pathname(entry);
		if (archive_entry_filetype(entry) == AE_IFREG &&
		    !(name && (strstr(name, "__MACOSX/") || strstr(name, ".DS_Store")))) {
			snprintf(in->member, sizeof(in->member), "%s", name ? name : "");
			return 1;
		}
	}
}

/* An input that passes its bytes on unchanged, until it is told of other formats. */
static struct input *new_input(struct error *err)
{
	struct input *in = calloc(1, sizeof(*in));

	if (in)
		in->archive = archive_read_new();
	if (!in || !in->archive) {
		free(in);
		(void)fail_no_memory(err);
		return NULL;
	}
	archive_read_support_format_raw(in->archive);
	archive_read_support_format_empty(in->archive);
	return in;
}

/* `status` is that of opening the archive. Closes the input on failure. */
static struct input *start(struct input *in, int status, struct error *err)
{
	int found = status == ARCHIVE_OK ? next_member(in, err) : fail_archive(in, err);

	if (found < 0) {
		input_close(in);
		return NULL;
	}
	in->ended = found == 0;
	return in;
}

struct input *input_open(const char *path, struct error *err)
{
	struct input *in = new_input(err);

	if (!in)
		return NULL;
	in->gzip = gzopen(path, "rbe");
	if (!in->gzip) {
		error_format(err, "%m");
		input_close(in);
		return NULL;
	}
	archive_read_support_filter_xz(in->archive);
	archive_read_support_filter_zstd(in->archive);
	archive_read_support_format_zip(in->archive);
	return start(in, archive_read_open(in->archive, in, NULL, read_block, NULL), err);
}

struct input *input_open_memory(const void *bytes, size_t size, struct error *err)
{
	struct input *in = new_input(err);

	return in ? start(in, archive_read_open_memory(in->archive, bytes, size), err) : NULL;
}

static int check_size(struct input *in, struct error *err)
{
	/* A pipe has no offset, and there gzip's own ratio goes uncounted. */
	z_off_t packed = gzoffset(in->gzip) < 0 ? gztell(in->gzip) : gzoffset(in->gzip);

	if (in->unpacked > INPUT_MAX_BYTES)
		return fail(err, "over the limit of %d GiB", (int)(INPUT_MAX_BYTES >> 30));
	if (in->unpacked > INPUT_RATIO_EXEMPT_BYTES &&
	    in->unpacked / INPUT_MAX_RATIO > (uint64_t)packed)
		return fail(err, "it unpacks to over %d times its size, as no real data does",
			    INPUT_MAX_RATIO);
	return 0;
}

ssize_t input_read(struct input *in, void *buffer, size_t size, struct error *err)
{
	size_t filled = 0;

	while (filled < size && !in->ended) {
		la_ssize_t got =
			archive_read_data(in->archive, (char *)buffer + filled, size - filled);

		if (got < 0)
			return fail_archive(in, err);
		filled += (size_t)got;
		in->ended = got == 0;
		int more = in->ended && !in->several ? next_member(in, err) : 0;
		if (more)
			return more < 0
				       ? -1
				       : fail(err,
					      "the zip holds several files; unpack it and name one");
	}
	in->unpacked += filled;
	return in->gzip && check_size(in, err) < 0 ? -1 : (ssize_t)filled;
}

void input_allow_several(struct input *in)
{
	in->several = true;
}

int input_next(struct input *in, struct error *err)
{
	int found = in->several && input_member(in) ? next_member(in, err) : 0;

	in->ended = found <= 0;
	return found;
}

const char *input_member(const struct input *in)
{
	return (archive_format(in->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP
		       ? in->member
		       : NULL;
}

void input_close(struct input *in)
{
	if (!in)
		return;
	archive_read_free(in->archive);
	if (in->gzip)
		gzclose(in->gzip);
	free(in);
}
