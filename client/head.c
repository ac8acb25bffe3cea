#include "client/head.h"

#include <string.h>

/* The compiler takes a vector that is wider than a register apart through memory. */
#ifdef __x86_64__
#define LANES ((size_t)8)
#else
#define LANES ((size_t)4)
#endif
#define TOTALS (8 / LANES)
#define VECTORS (HEAD_UNITS / LANES)

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));
typedef int32_t mask __attribute__((vector_size(LANES * sizeof(float))));

/* Compiled for each instruction set. The sums keep their order, so all give the same bits. */
static inline __attribute__((always_inline)) float
run(const struct head *restrict head, const float *restrict hidden, const float *restrict inputs)
{
	float held[HEAD_INPUTS];
	vector sums[VECTORS], totals[TOTALS] = {{0}};
	float total[8];

	for (size_t i = 0; i < HEAD_INPUTS; i++) {
		held[i] = inputs[i] < head->high[i] ? inputs[i] : head->high[i];
		held[i] = held[i] > head->low[i] ? held[i] : head->low[i];
	}
	for (size_t v = 0; v < VECTORS; v++)
		sums[v] = ((const vector *)hidden)[v];
	for (size_t i = HEAD_INPUTS; i > 0; i -= 2)
		for (size_t v = 0; v < VECTORS; v++)
			sums[v] += held[i - 1] * ((const vector *)head->weight[i - 1])[v] +
				   held[i - 2] * ((const vector *)head->weight[i - 2])[v];
	for (size_t v = 0; v < VECTORS; v++)
		totals[v % TOTALS] += (vector)((mask)sums[v] & (sums[v] > 0)) *
				      ((const vector *)head->out_weight)[v];
	memcpy(total, totals, sizeof(total));
	return ((total[0] + total[4]) + (total[1] + total[5])) +
	       ((total[2] + total[6]) + (total[3] + total[7])) +
	       (head->out_bias + inputs[HEAD_RULE] - (1 - HEAD_RULE_SHARE) * held[HEAD_RULE]);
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
