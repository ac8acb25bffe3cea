#include <immintrin.h>

#define LANES ((size_t)8)

typedef __m256 vector;

#define first_lanes(n) \
	_mm256_cmpgt_epi32(_mm256_set1_epi32((int)(n)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
#define vector_of _mm256_set1_ps
#define vector_fma _mm256_fmadd_ps
#define vector_relu(value) _mm256_max_ps(_mm256_setzero_ps(), value)
#define vector_load _mm256_loadu_ps
#define vector_store _mm256_storeu_ps
#define vector_load_first(from, n) _mm256_maskload_ps(from, first_lanes(n))
#define vector_store_first(to, value, n) _mm256_maskstore_ps(to, first_lanes(n), value)

#include "model/nn/kernels_vector.h"

const struct nn_kernels nn_kernels_avx2 = {"avx2+fma",	product,  channelwise,
					   exponential, logistic, hyperbolic_tangent};
