/* Vectors of floats, for code that is written once for any width. */
#ifndef MODEL_NN_VECTOR_AVX512_H
#define MODEL_NN_VECTOR_AVX512_H

#include <immintrin.h>

#define LANES ((size_t)16)

typedef __m512 vector;

#define first_lanes(n) ((__mmask16)((1U << (n)) - 1))
#define vector_of _mm512_set1_ps
#define vector_add _mm512_add_ps
#define vector_total _mm512_reduce_add_ps
#define vector_fma _mm512_fmadd_ps
#define vector_relu(value) _mm512_max_ps(_mm512_setzero_ps(), value)
#define vector_load _mm512_loadu_ps
#define vector_store _mm512_storeu_ps
#define vector_load_first(from, n) _mm512_maskz_loadu_ps(first_lanes(n), from)
#define vector_store_first(to, value, n) _mm512_mask_storeu_ps(to, first_lanes(n), value)

#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#endif
