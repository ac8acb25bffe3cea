#include "client/head.h"

/*
 * Plain C, compiled twice. Each unit's sum keeps its order whatever the width of the vectors, so
 * both versions give the same bits.
 */
static inline __attribute__((always_inline)) float
run(const struct head *restrict head, const float *restrict hidden, const float *restrict inputs)
{
	float held[HEAD_INPUTS], sums[HEAD_UNITS];

	for (size_t i = 0; i < HEAD_INPUTS; i++) {
		held[i] = inputs[i] < head->high[i] ? inputs[i] : head->high[i];
		held[i] = held[i] > head->low[i] ? held[i] : head->low[i];
	}
	for (size_t unit = 0; unit < HEAD_UNITS; unit++)
		sums[unit] = hidden[unit];
#pragma GCC unroll 1
	for (size_t i = 0; i < HEAD_INPUTS; i += 2)
		for (size_t unit = 0; unit < HEAD_UNITS; unit++)
			sums[unit] += held[i] * head->weight[i][unit] +
				      held[i + 1] * head->weight[i + 1][unit];
	for (size_t unit = 0; unit < HEAD_UNITS; unit++)
		sums[unit] = (sums[unit] > 0 ? sums[unit] : 0) * head->out_weight[unit];
	for (size_t half = HEAD_UNITS / 2; half; half /= 2)
		for (size_t unit = 0; unit < half; unit++)
			sums[unit] += sums[unit + half];
	return sums[0] + head->out_bias + inputs[HEAD_RULE] -
	       (1 - HEAD_RULE_SHARE) * held[HEAD_RULE];
}

_Static_assert(HEAD_INPUTS % 2 == 0, "the inputs are taken in pairs");

#ifdef __x86_64__
__attribute__((target("avx2"))) static float run_avx2(const struct head *head, const float *hidden,
						      const float *inputs)
{
	return run(head, hidden, inputs);
}
#endif

float blkcast_head_run(const struct head *head, const float hidden[HEAD_UNITS],
		       const float inputs[HEAD_INPUTS])
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return run_avx2(head, hidden, inputs);
#endif
	return run(head, hidden, inputs);
}
