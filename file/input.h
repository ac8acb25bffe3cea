/* Reads a file or pipe that may be compressed with gzip, xz or zstd, or be a zip of one file. */
#ifndef FILE_INPUT_H
#define FILE_INPUT_H

#include <sys/types.h>

#include "diag/error.h"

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
