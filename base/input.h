/* Reads a file or pipe that may be compressed with gzip, xz or zstd, or be a zip of one file. */
#ifndef BASE_INPUT_H
#define BASE_INPUT_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Of what a file unpacks to. Real tables shrink to no less than a hundredth. */
#define INPUT_MAX_BYTES (UINT64_C(256) << 30)
#define INPUT_SURE_BYTES (64 << 20) /* up to here, any ratio will do */
#define INPUT_MAX_RATIO 900

struct input;

/* Messages from these functions do not name the file: the caller adds the place. */
struct input *input_open(const char *path, struct error *err);

/* Fills the buffer unless the data ends first. Returns the bytes read, or -1. */
ssize_t input_read(struct input *in, void *buffer, size_t size, struct error *err);

/*
 * Otherwise a zip of several files is an error. Then input_next moves on: 1, 0 if none is left, or
 * -1.
 */
void input_allow_several(struct input *in);
int input_next(struct input *in, struct error *err);

/* The name of the file in hand, if it is in a zip; otherwise NULL. */
const char *input_member(const struct input *in);

void input_close(struct input *in);

#endif
