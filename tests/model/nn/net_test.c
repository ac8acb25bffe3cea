#include "model/nn/tape.h"
#include "tests/support/support.h"

Test(net, depthwise_convolves_each_channel_alone)
{
	struct error err;
	struct nn_net *net =
		nn_net_new("x = input steps=3 channels=2; y = depthwise x taps=2 stride=2", &err);
	struct nn_tape *tape = nn_tape_new(net, 1, nn_kernels_best());
	const struct nn_tensor *tensors = nn_net_output(net)->tensors;

	memcpy(net->weights + tensors[0].offset, (float[]){1, 10, 2, 20}, 4 * sizeof(float));
	memcpy(net->weights + tensors[1].offset, (float[]){0.5F, 0}, 2 * sizeof(float));
	memcpy(nn_values(tape, nn_net_layer(net, "x"), 0), (float[]){1, 2, 3, 4, 5, 6},
	       6 * sizeof(float));
	const float *out = nn_forward(tape, 1);
	cr_assert(out[0] == 7.5F && out[1] == 100 && out[2] == 5.5F && out[3] == 60);
	nn_tape_free(tape);
	nn_net_free(net);
}

Test(net, a_bad_description_is_refused_by_layer)
{
	const char *cases[][2] = {
		{" ; ", "no layers"},
		{"x input", "layer x: expected \"=\""},
		{"x = magic", "layer x: unknown kind \"magic\""},
		{"x = dense x", "its source \"x\" is not an earlier layer"},
		{"x = input; x = input", "the name is taken"},
		{"x = input relu", "input has no option \"relu\""},
		{"x = input steps=0", "steps is \"0\""},
		{"x = input rows=2; y = depthwise x", "takes a sequence"},
		{"x = input rows=4096 steps=4096 channels=4096", "over the limit"},
		{"x = input channels=4096; y = dense x units=4096", "over the limit"},
	};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_fails(!nn_net_new(cases[i][0], &err), cases[i][1]);
}
