/*
 * The arithmetic under every layer, once for each instruction set. The portable set is the oracle
 * that the others are tested against. The vector sets add up each result in the same order, so they
 * agree with each other to the bit, and a seed trains the same model on any.
 */
#ifndef MODEL_NN_KERNELS_H
#define MODEL_NN_KERNELS_H

#include <stdbool.h>
#include <stddef.h>

/* out[rows][cols] = start + left[rows][depth] * right[depth][cols] */
struct nn_product {
	size_t rows, cols, depth;
	const float *left; /* element (i, k) is at i * left_row + k * left_depth */
	size_t left_row, left_depth;
	const float *right;
	const float *start; /* row i is at i * start_row: 0 for a bias, cols to add to `out` */
	size_t start_row;
	bool relu;
	float *out;
};

/* out[c] = start[c] + the sum over i < count of a[i * a_step + c] * b[i * b_step + c] */
struct nn_channelwise {
	size_t channels, count;
	const float *a, *b;
	size_t a_step, b_step;
	const float *start;
	bool relu;
	float *out;
};

struct nn_kernels {
	const char *name;
	void (*product)(const struct nn_product *p);
	void (*channelwise)(const struct nn_channelwise *p);

	/* In place, and right to about one part in a million for arguments within 30 of zero. */
	void (*exponential)(float *values, size_t count);
	void (*logistic)(float *values, size_t count);
	void (*tanh)(float *values, size_t count);
};

/* The sets that this CPU can run, fastest first, and NULL after the last, which is portable. */
const struct nn_kernels *nn_kernels_at(size_t rank);

static inline const struct nn_kernels *nn_kernels_best(void)
{
	return nn_kernels_at(0);
}

extern const struct nn_kernels nn_kernels_portable, nn_kernels_avx2, nn_kernels_avx512,
	nn_kernels_neon;

#endif
