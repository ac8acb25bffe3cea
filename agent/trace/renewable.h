/*
 * Memory that the tracer can give back with no system call. There are two halves, of which only one
 * is touched. The tracer turns to the other, and another thread returns the used one to the kernel.
 */
#ifndef AGENT_TRACE_RENEWABLE_H
#define AGENT_TRACE_RENEWABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct renewable {
	void *memory; /* the half in use */
	char *halves;
	size_t half_bytes;
	_Atomic(void *) used;
};

/* Returns false if out of memory. renewable_free is safe either way, and on one that is zeroed. */
bool renewable_init(struct renewable *renewable, size_t bytes);
void renewable_free(struct renewable *renewable);

/* Moves `memory`, without its contents. Returns false if the last half has not been swept yet. */
bool renewable_renew(struct renewable *renewable);

/* For one other thread. */
void renewable_sweep(struct renewable *renewable);

#endif
