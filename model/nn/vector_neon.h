/*
 * Vectors of floats, for code that is written once for any width. A vector is two registers. NEON
 * has twice as many as AVX2, so the same tiles fit, with enough sums in flight for four pipes, and
 * every result is AVX2's to the bit.
 */
#ifndef MODEL_NN_VECTOR_NEON_H
#define MODEL_NN_VECTOR_NEON_H

#include <arm_neon.h>
#include <stddef.h>

#define LANES ((size_t)8)
#define HALF (LANES / 2)

#define SPECIALISED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

typedef struct {
	float32x4_t low, high;
} vector;

SPECIALISED vector vector_of(float value)
{
	return (vector){vdupq_n_f32(value), vdupq_n_f32(value)};
}

SPECIALISED vector vector_add(vector a, vector b)
{
	return (vector){vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)};
}

SPECIALISED vector vector_fma(vector a, vector b, vector sum)
{
	return (vector){vfmaq_f32(sum.low, a.low, b.low), vfmaq_f32(sum.high, a.high, b.high)};
}

SPECIALISED vector vector_relu(vector value)
{
	return (vector){vmaxq_f32(value.low, vdupq_n_f32(0)),
			vmaxq_f32(value.high, vdupq_n_f32(0))};
}

SPECIALISED float vector_total(vector value)
{
	float32x4_t half = vaddq_f32(value.low, value.high);

	return vaddv_f32(vadd_f32(vget_low_f32(half), vget_high_f32(half)));
}

SPECIALISED vector vector_load(const float *from)
{
	return (vector){vld1q_f32(from), vld1q_f32(from + HALF)};
}

SPECIALISED void vector_store(float *to, vector value)
{
	vst1q_f32(to, value.low);
	vst1q_f32(to + HALF, value.high);
}

/* NEON has no masked loads or stores. These two take up to three floats. */

SPECIALISED float32x4_t load_few(const float *from, size_t count)
{
	float32x4_t value = vdupq_n_f32(0);

	if (count > 0)
		value = vld1q_lane_f32(from, value, 0);
	if (count > 1)
		value = vld1q_lane_f32(from + 1, value, 1);
	if (count > 2)
		value = vld1q_lane_f32(from + 2, value, 2);
	return value;
}

SPECIALISED void store_few(float *to, float32x4_t value, size_t count)
{
	if (count > 0)
		vst1q_lane_f32(to, value, 0);
	if (count > 1)
		vst1q_lane_f32(to + 1, value, 1);
	if (count > 2)
		vst1q_lane_f32(to + 2, value, 2);
}

SPECIALISED vector vector_load_first(const float *from, size_t count)
{
	return count < HALF ? (vector){load_few(from, count), vdupq_n_f32(0)}
			    : (vector){vld1q_f32(from), load_few(from + HALF, count - HALF)};
}

SPECIALISED void vector_store_first(float *to, vector value, size_t count)
{
	if (count < HALF) {
		store_few(to, value.low, count);
	} else {
		vst1q_f32(to, value.low);
		store_few(to + HALF, value.high, count - HALF);
	}
}

#endif
