#include <math.h>

#include "client/head.h"
#include "tests/support/support.h"

static void randomise(float *values, size_t count, double centre, struct random *random)
{
	for (size_t i = 0; i < count; i++)
		values[i] = (float)(centre + 2 * random_unit(random) - 1);
}

static double plain_run(const struct head *head, const float *hidden, const float *inputs)
{
	double held[HEAD_INPUTS], total = head->out_bias;

	for (size_t i = 0; i < HEAD_INPUTS; i++)
		held[i] = fmaxf(head->low[i], fminf(head->high[i], inputs[i]));
	for (size_t unit = 0; unit < HEAD_UNITS; unit++) {
		double sum = hidden[unit];

		for (size_t i = 0; i < HEAD_INPUTS; i++)
			sum += held[i] * head->weight[i][unit];
		total += fmax(sum, 0) * head->out_weight[unit];
	}
	return total + HEAD_RULE_SHARE * held[HEAD_RULE] + (inputs[HEAD_RULE] - held[HEAD_RULE]);
}

Test(head, the_vector_head_matches_a_plain_one)
{
	struct random random = {1};

	for (int round = 0; round < 300; round++) {
		float hidden[HEAD_UNITS], inputs[HEAD_INPUTS];
		struct head head;

		for (size_t i = 0; i < HEAD_INPUTS; i++)
			randomise(head.weight[i], HEAD_UNITS, 0, &random);
		randomise(head.low, HEAD_INPUTS, -1, &random);
		randomise(head.high, HEAD_INPUTS, 1, &random);
		randomise(head.out_weight, HEAD_UNITS, 0, &random);
		randomise(&head.out_bias, 1, 0, &random);
		randomise(hidden, HEAD_UNITS, 0, &random);
		randomise(inputs, HEAD_INPUTS, 0, &random);
		cr_assert_float_eq(blkcast_head_run(&head, hidden, inputs),
				   plain_run(&head, hidden, inputs), 1e-4);
	}
}
