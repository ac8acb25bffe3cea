#include <math.h>
#include <stdlib.h>

#include "model/failure/methods/trees.h"
#include "tests/support/support.h"

/* The label is likelier with the first figure, and with the second only in its middle. */
static struct examples noisy_examples(struct random *random)
{
	struct examples examples = {.width = 2};

	for (size_t i = 0; i < 3000; i++) {
		float x[2] = {(float)random_unit(random), (float)random_unit(random)};
		double chance = 0.05 + 0.5 * (x[0] > 0.5F) + 0.3 * (fabsf(x[1] - 0.5F) < 0.2F);

		cr_assert_eq(examples_add(&examples, x, random_unit(random) < chance), 0);
	}
	return examples;
}

Test(trees, a_vote_finds_the_chances_and_an_unknown_figure_lies_between_its_branches)
{
	struct random random = {1};
	struct examples examples = noisy_examples(&random);
	struct trees trees = {0};

	for (size_t count = 1; count <= 30; count += 29) {
		cr_assert_eq(
			trees_vote(&trees, &examples, (struct tree_options){count, 3, 20}, &random),
			0);
		cr_assert_float_eq(trees_predict(&trees, (float[]){0.1F, 0.1F}), 0.05, 0.05);
		cr_assert_float_eq(trees_predict(&trees, (float[]){0.9F, 0.5F}), 0.85, 0.05);
		cr_assert_float_eq(trees_predict(&trees, (float[]){NAN, NAN}), 0.42, 0.03);
	}
	free(trees.nodes);
	free(examples.rows);
}

Test(trees, boosting_keeps_to_its_signs)
{
	struct random random = {2};
	struct examples examples = noisy_examples(&random);
	struct trees trees = {0};

	cr_assert_eq(trees_boost(&trees, &examples,
				 (struct tree_options){50, 3, 1, 1, 0.2, (int[]){1, -1}}),
		     0);
	for (size_t i = 0; i < 2000; i++) {
		float x[2] = {(float)random_unit(&random), (float)random_unit(&random)};
		float worse[2] = {x[0] + (float)random_unit(&random) / 9,
				  x[1] - (float)random_unit(&random) / 9};

		cr_assert_geq(trees_predict(&trees, worse), trees_predict(&trees, x) - 1e-5F);
	}
	cr_assert_gt(trees_predict(&trees, (float[]){0.9F, 0.5F}),
		     trees_predict(&trees, (float[]){0.1F, 0.9F}) + 3);
	free(trees.nodes);
	free(examples.rows);
}
