/* Starts another program from any thread. */
#ifndef BASE_SPAWN_H
#define BASE_SPAWN_H

#include <sys/types.h>

/*
 * It runs in /, in a process group of its own, with default signals, and with `streams` as its
 * input, output and error and no other descriptor. A name with no slash is looked for on the
 * caller's PATH. Returns -1 and sets errno on failure.
 */
pid_t spawn_program(char *const *arguments, char *const *environment, const int streams[3]);

#endif
