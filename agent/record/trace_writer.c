#include "agent/record/trace_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"

/* The file is marked as whole each time that it grows by this share, which is the most that a full
 * filesystem costs. */
#define MARK_SHARE 64
#define LEAST_MARK_BYTES (8 << 10)
#define MOST_MARK_BYTES (4 << 20)

struct trace_writer {
	struct output *output;
	char path[PATH_MAX];
	char spare_path[PATH_MAX]; /* for a derived name: it stays here if that has been taken */
	struct trace_encoder encoder;
	struct trace_summary summary, marked_summary;
	uint64_t bytes, mark_at_bytes; /* of text */
	bool has_failed, has_marked_rows;
	struct error failure;

	/* The newest row waits here, so that the last one can own up to losses after it. */
	struct io held;
	bool holding;

	char text[TRACE_WRITER_CHUNK_ROWS * TRACE_MAX_ROW_BYTES];
};

static bool exists(const char *path)
{
	struct stat node;

	return lstat(path, &node) == 0;
}

static int derive_name(char derived[PATH_MAX], const char *path, const char *tag, struct error *err)
{
	const char *file = basename(path), *extensions = strchrnul(file + strspn(file, "."), '.');

	if (snprintf(derived, PATH_MAX, "%.*s-%s%s", (int)(extensions - path), path, tag,
		     extensions) >= PATH_MAX)
		return fail(err, "%.40s...: the name is too long", path);
	return exists(derived) ? fail(err, "%s: exists already; remove it, or give -o another name",
				      derived)
			       : 0;
}

static int choose_names(struct trace_writer *writer, const char *path, const char *disk_name,
			struct error *err)
{
	struct stat node;
	char process[16];

	if (!*basename(path) || (stat(path, &node) == 0 && !S_ISREG(node.st_mode)))
		return fail(
			err,
			"%s: each of several disks needs a file of its own; give -o a name such as trace.csv.gz",
			path);
	snprintf(process, sizeof(process), "%d", getpid());
	if (derive_name(writer->path, path, disk_name, err) < 0)
		return -1;
	return derive_name(writer->spare_path, writer->path, process, err);
}

struct trace_writer *trace_writer_open(const char *path, const char *disk_name, struct error *err)
{
	struct trace_writer *writer = calloc(1, sizeof(*writer));

	if (!writer) {
		(void)fail_no_memory(err);
		return NULL;
	}
	snprintf(writer->path, sizeof(writer->path), "%s", path);
	writer->mark_at_bytes = LEAST_MARK_BYTES;
	if (!disk_name || choose_names(writer, path, disk_name, err) == 0)
		writer->output =
			output_open(disk_name ? writer->spare_path : path, OUTPUT_BY_NAME, err);
	if (writer->output &&
	    output_write(writer->output, TRACE_HEADER, strlen(TRACE_HEADER), err) == 0 &&
	    output_mark(writer->output, err) == 0)
		return writer;
	trace_writer_free(writer);
	return NULL;
}

static size_t release_held(struct trace_writer *writer, char *text)
{
	if (!writer->holding)
		return 0;
	trace_summary_add(&writer->summary, &writer->held);
	return trace_encode(&writer->encoder, &writer->held, text);
}

void trace_writer_begin(struct trace_writer *writer, struct owner_source owners, int64_t origin_ns,
			int64_t wall_ns)
{
	writer->encoder = (struct trace_encoder){owners, origin_ns, wall_ns};
}

static void write_text(struct trace_writer *writer, size_t length, bool mark)
{
	writer->bytes += length;
	writer->has_failed = (length && output_write(writer->output, writer->text, length,
						     &writer->failure) < 0) ||
			     (mark && output_mark(writer->output, &writer->failure) < 0);
	if (!mark || writer->has_failed)
		return;
	uint64_t gap = writer->bytes / MARK_SHARE;
	writer->mark_at_bytes = writer->bytes + (gap < LEAST_MARK_BYTES	 ? LEAST_MARK_BYTES
						 : gap > MOST_MARK_BYTES ? MOST_MARK_BYTES
									 : gap);
	writer->marked_summary = writer->summary;
	writer->has_marked_rows = true;
}

bool trace_writer_add(struct trace_writer *writer, const struct io *rows, size_t count)
{
	size_t length = 0;

	for (size_t i = 0; i < count && !writer->has_failed; i++) {
		length += release_held(writer, writer->text + length);
		writer->held = rows[i];
		writer->holding = true;
		bool mark = writer->bytes + length >= writer->mark_at_bytes;
		if (mark || i + 1 == count) {
			write_text(writer, length, mark);
			length = 0;
		}
	}
	return !writer->has_failed;
}

static int take_name(const struct trace_writer *writer, struct error *err)
{
	if (renameat2(AT_FDCWD, writer->spare_path, AT_FDCWD, writer->path, RENAME_NOREPLACE) == 0)
		return 0;
	/* NFS has no such rename, but a link does not replace either. */
	if (errno == EINVAL && link(writer->spare_path, writer->path) == 0) {
		unlink(writer->spare_path);
		return 0;
	}
	return fail(err, "%s: %m; the trace is kept as %s", writer->path, writer->spare_path);
}

int trace_writer_finish(struct trace_writer *writer, uint32_t lost, struct error *err)
{
	struct output *output = writer->output;

	if (__builtin_add_overflow(writer->held.lost, lost, &writer->held.lost))
		writer->held.lost = UINT32_MAX;
	if (!writer->has_failed)
		write_text(writer, release_held(writer, writer->text), true);
	if (writer->has_failed && !writer->has_marked_rows)
		return fail(err, "%s", writer->failure.text);
	writer->summary = writer->marked_summary;
	writer->output = NULL;
	if (output_leave(output, err) < 0)
		return writer->has_failed ? fail(err, "%s", writer->failure.text) : -1;
	return 0;
}

int trace_writer_publish(struct trace_writer *writer, struct error *err)
{
	int result = output_commit(writer->output, err);

	if (result == 0 && writer->spare_path[0])
		result = take_name(writer, err);
	free(writer);
	return result;
}

void trace_writer_free(struct trace_writer *writer)
{
	if (writer)
		output_discard(writer->output);
	free(writer);
}

const char *trace_writer_path(const struct trace_writer *writer)
{
	return writer->path;
}

const char *trace_writer_failure(const struct trace_writer *writer)
{
	return writer->has_failed ? writer->failure.text : NULL;
}

struct trace_summary trace_writer_summary(const struct trace_writer *writer)
{
	return writer->summary;
}
