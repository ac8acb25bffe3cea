#include <math.h>
#include <stdlib.h>

#include "model/nn/kernels.h"
#include "tests/support/support.h"

#define MAX_OUT 1024

/* Of exactly that size, so that AddressSanitizer sees a read past the end. */
static float *random_floats(size_t count, struct random *random)
{
	float *values = malloc(count * sizeof(float));

	for (size_t i = 0; i < count; i++)
		values[i] = (float)(2 * random_unit(random) - 1);
	return values;
}

/* The last of `outs` is the portable one's. */
static void assert_agree(float outs[][MAX_OUT], size_t sets)
{
	for (size_t set = 0; set + 1 < sets; set++) {
		size_t wrong = 0;

		for (size_t i = 0; i < MAX_OUT; i++)
			wrong += outs[set][i] != outs[0][i] ||
				 !(fabsf(outs[set][i] - outs[sets - 1][i]) < 1e-4F);
		cr_assert_eq(wrong, 0, "%s", nn_kernels_at(set)->name);
	}
}

Test(kernels, the_portable_product_is_a_matrix_product)
{
	float out[4];

	nn_kernels_portable.product(&(struct nn_product){2, 2, 3, (float[]){1, 2, 3, -4, -5, -6}, 3,
							 1, (float[]){1, 2, 3, 4, 5, 6},
							 (float[]){10, 100}, 0, true, out});
	cr_assert(out[0] == 32 && out[1] == 128 && out[2] == 0 && out[3] == 36);
}

Test(kernels, vector_sets_match_the_portable_one_and_each_other_to_the_bit)
{
	struct random random = {1};

	if (!nn_kernels_at(1))
		cr_skip_test("this CPU has no vector kernels");
	for (int round = 0; round < 500; round++) {
		size_t rows = 1 + random_below(&random, 11), cols = 1 + random_below(&random, 70),
		       depth = 1 + random_below(&random, 40), sets = 0;
		bool transposed = round & 1, bias = round & 2, relu = round & 4;
		float *left = random_floats(rows * depth, &random),
		      *right = random_floats(depth * cols, &random);
		float *start = random_floats(bias ? cols : rows * cols, &random),
		      *other = random_floats(depth * cols, &random);
		float products[3][MAX_OUT] = {{0}}, sums[3][MAX_OUT] = {{0}};

		for (const struct nn_kernels *kernels; (kernels = nn_kernels_at(sets)); sets++) {
			kernels->product(&(struct nn_product){
				rows, cols, depth, left, transposed ? 1 : depth,
				transposed ? rows : 1, right, start, bias ? 0 : cols, relu,
				products[sets]});
			kernels->channelwise(&(struct nn_channelwise){
				cols, depth, right, other, cols, cols, start, relu, sums[sets]});
		}
		assert_agree(products, sets);
		assert_agree(sums, sets);
		free(left);
		free(right);
		free(start);
		free(other);
	}
}

Test(kernels, every_set_has_the_same_exponential_logistic_and_tanh_as_libm)
{
	float x[MAX_OUT], outs[3][3][MAX_OUT];

	for (size_t i = 0; i < MAX_OUT; i++)
		x[i] = (float)i / MAX_OUT * 60 - 30;
	for (size_t set = 0; nn_kernels_at(set); set++) {
		for (size_t f = 0; f < 3; f++)
			memcpy(outs[set][f], x, sizeof(x));
		nn_kernels_at(set)->exponential(outs[set][0], MAX_OUT);
		nn_kernels_at(set)->logistic(outs[set][1], MAX_OUT);
		nn_kernels_at(set)->tanh(outs[set][2], MAX_OUT);
		cr_assert_arr_eq(outs[set], outs[0], sizeof(outs[0]));
	}
	for (size_t i = 0; i < MAX_OUT; i++) {
		cr_assert_float_eq(outs[0][0][i] / expf(x[i]), 1, 3e-6);
		cr_assert_float_eq(outs[0][1][i], 1 / (1 + expf(-x[i])), 1e-6);
		cr_assert_float_eq(outs[0][2][i], tanhf(x[i]), 1e-6);
	}
}
