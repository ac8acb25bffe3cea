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

void input_close(struct input *in);

#endif
