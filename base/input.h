/* Reads a file or pipe that may be compressed with gzip, xz or zstd, or be a zip of one file. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Limits on what a file unpacks to. Real tables compress by at most about 100 to 1. */
#define INPUT_MAX_BYTES (UINT64_C(256) << 30)
#define INPUT_RATIO_EXEMPT_BYTES (64 << 20) /* the ratio is checked only past this size */
#define INPUT_MAX_RATIO 900

struct input;

/* Messages from these functions do not name the file: the caller adds the place. */
struct input *input_open(const char *path, struct error *err);

/* Reads bytes that are not compressed. They must outlive the input. */
struct input *input_open_memory(const void *bytes, size_t size, struct error *err);

/* Fills the buffer unless the data ends first. Returns the bytes read, or -1. */
ssize_t input_read(struct input *in, void *buffer, size_t size, struct error *err);

/*
 * A zip of several files is an error unless input_allow_several was called. input_next then moves
 * to the next file, and returns 1, 0 if none is left, or -1.
 */
void input_allow_several(struct input *in);
int input_next(struct input *in, struct error *err);

/* The name of the file being read, if it is in a zip; otherwise NULL. */
const char *input_member(const struct input *in);

void input_close(struct input *in);

#endif
