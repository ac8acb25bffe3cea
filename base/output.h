/*
 * Writes a file so that its name only ever shows the old contents or all of the new. The data goes
 * to a hidden file beside it, which is synced and renamed on commit. A pipe or a character device
 * is written in place, and a block device is refused.
 */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct output;

enum output_packing {
	OUTPUT_PLAIN,
	OUTPUT_BY_NAME, /* compressed if the name ends in .gz, .xz or .zst */
};

struct output *output_open(const char *path, enum output_packing packing, struct error *err);
int output_write(struct output *out, const void *data, size_t size, struct error *err);

/* Makes that user the file's owner, or sets errno. A pipe or device is left as it is. */
bool output_give(struct output *out, uint32_t user);

/* Both free `out`. After a failed commit, as after a discard, the name is as it was. */
int output_commit(struct output *out, struct error *err);
void output_discard(struct output *out);

/*
 * Says that the file would be whole if it ended here. In a compressed file that ends a member, and
 * gzip, xz and zstd all read members one after another, so do not call it for every line.
 */
int output_mark(struct output *out, struct error *err);

/*
 * Frees `out`, and leaves the file to be committed or discarded by a process that was forked at a
 * mark. Call it after a mark, or after a failure: then what follows the last mark is cut off, which
 * a pipe does not allow.
 */
int output_leave(struct output *out, struct error *err);

/* Whether output_open would succeed: ask before long work whose result goes there. */
int output_check(const char *path, struct error *err);

/* Whether a file name is that of such a hidden file, which a killed process leaves behind. */
bool output_is_temporary(const char *name);

#endif
