/* Vectors of floats, for code that is written once for any width. */
#ifndef MODEL_NN_VECTOR_AVX2_H
#define MODEL_NN_VECTOR_AVX2_H

#include <immintrin.h>

#define LANES ((size_t)8)

typedef __m256 vector;

#define first_lanes(n) \
	_mm256_cmpgt_epi32(_mm256_set1_epi32((int)(n)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
#define vector_of _mm256_set1_ps
#define vector_add _mm256_add_ps
#define vector_fma _mm256_fmadd_ps
#define vector_relu(value) _mm256_max_ps(_mm256_setzero_ps(), value)
#define vector_load _mm256_loadu_ps
#define vector_store _mm256_storeu_ps
#define vector_load_first(from, n) _mm256_maskload_ps(from, first_lanes(n))
#define vector_store_first(to, value, n) _mm256_maskstore_ps(to, first_lanes(n), value)

static inline float vector_total(vector value)
{
	__m128 half = _mm_add_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));

	half = _mm_add_ps(half, _mm_movehl_ps(half, half));
	return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#endif
