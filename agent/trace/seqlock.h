/*
 * Passes the latest value of a struct from one writer, which never waits, to any readers. The words
 * are atomic and ordered one by one, not by fences, so that ThreadSanitizer can follow it. A reader
 * that acquires any word of a later write also sees the odd number that was stored before it.
 */
#ifndef AGENT_TRACE_SEQLOCK_H
#define AGENT_TRACE_SEQLOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* Word 0 is the sequence number, odd during a write. */
#define SEQLOCK_FOR(type, name)                                       \
	_Static_assert(sizeof(type) % 8 == 0, "whole words, please"); \
	_Atomic uint64_t name[1 + sizeof(type) / 8]

static inline void seqlock_write(_Atomic uint64_t *words, const void *value, size_t bytes)
{
	uint64_t sequence = atomic_load_explicit(words, memory_order_relaxed), word;

	atomic_store_explicit(words, sequence + 1, memory_order_relaxed);
	for (size_t i = 0; i < bytes / 8; i++) {
		memcpy(&word, (const char *)value + 8 * i, 8);
		atomic_store_explicit(&words[1 + i], word, memory_order_release);
	}
	atomic_store_explicit(words, sequence + 2, memory_order_release);
}

static inline void seqlock_read(const _Atomic uint64_t *words, void *value, size_t bytes)
{
	for (;; sched_yield()) {
		uint64_t sequence = atomic_load_explicit(words, memory_order_acquire);

		for (size_t i = 0; i < bytes / 8; i++) {
			uint64_t word = atomic_load_explicit(&words[1 + i], memory_order_acquire);

			memcpy((char *)value + 8 * i, &word, 8);
		}
		if (sequence % 2 == 0 &&
		    sequence == atomic_load_explicit(words, memory_order_relaxed))
			return;
	}
}

#endif
