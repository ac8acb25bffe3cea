#include "model/latency/net/arch.h"

#include <stdio.h>
#include <string.h>

/* mobilenet_vector.h has this shape written into it. */
#define MOBILENET                                     \
	"stem = dense steps units=16 relu; "          \
	"depth1 = depthwise stem taps=3 stride=2; "   \
	"point1 = dense depth1 units=16 relu; "       \
	"depth2 = depthwise point1 taps=3 stride=2; " \
	"point2 = dense depth2 units=16 relu; "       \
	"load = dense disk units=32 relu; "           \
	"joined = concat point2 load; "               \
	"hidden = dense joined units=32 relu; "

#define HEAD(body) \
	"joined = concat " body " disk; hidden = dense joined units=32 relu; out = dense hidden"

#define RESIDUAL(n, from)                                                                         \
	"a" n " = conv " from " filters=16 taps=3 relu; b" n " = conv a" n " filters=16 taps=3; " \
	"block" n " = add " from " b" n " relu; "

/* An inverted bottleneck, with squeeze and excitation. */
#define BOTTLENECK(n, from)                                                                       \
	"wide" n " = dense " from " units=32 relu; deep" n " = depthwise wide" n " taps=3 relu; " \
	"mean" n " = mean deep" n "; few" n " = dense mean" n " units=8 relu; "                   \
	"back" n " = dense few" n " units=32; gate" n " = logistic back" n "; "                   \
	"gated" n " = multiply deep" n " gate" n "; thin" n " = dense gated" n " units=16; "      \
	"block" n " = add " from " thin" n "; "

const struct latency_arch latency_archs[ARCH_COUNT] = {
	[ARCH_OURS] = {"mobilenet", &features_ours, MOBILENET "out = dense hidden units=4"},
	{"paper", &features_paper, MOBILENET "out = dense hidden"},
	/* LinnOS takes the greater of two outputs, which is the sign of one sum of them. */
	{"linnos", &features_linnos,
	 "hidden = dense disk units=256 relu; pair = dense hidden units=2; out = dense pair"},
	{"heimdall", &features_heimdall,
	 "first = dense disk units=128 relu; second = dense first units=16 relu; out = dense second"},
	{"light", &features_paper,
	 "all = concat steps disk; hidden = dense all units=128 relu; out = dense hidden"},
	{"deep", &features_paper,
	 "all = concat steps disk; a = dense all units=64 relu; b = dense a units=64 relu; "
	 "c = dense b units=64 relu; d = dense c units=32 relu; out = dense d"},
	{"rnn", &features_paper, "state = rnn steps units=16; " HEAD("state")},
	{"cnn", &features_paper,
	 "a = conv steps filters=16 taps=3 relu; b = maxpool a size=2; c = conv b filters=16 taps=3 relu; "
	 "d = maxpool c size=2; " HEAD("d")},
	{"resnet", &features_paper,
	 "stem = conv steps filters=16 taps=3 relu; " RESIDUAL(
		 "1", "stem") "half = maxpool block1 size=2; " RESIDUAL("2", "half")
		 HEAD("block2")},
	{"efficientnet", &features_paper,
	 "stem = conv steps filters=16 taps=3 relu; " BOTTLENECK(
		 "1", "stem") "half = maxpool block1 size=2; " BOTTLENECK("2", "half")
		 HEAD("block2")},
};

size_t arch_named(const char *name)
{
	size_t arch = 0;

	while (arch < ARCH_COUNT && strcmp(latency_archs[arch].name, name) != 0)
		arch++;
	return arch;
}

void arch_describe(size_t arch, size_t history, char description[NN_MAX_DESCRIPTION])
{
	const struct feature_set *set = latency_archs[arch].features;
	char steps[64] = "";

	if (set->step_count)
		snprintf(steps, sizeof(steps), "steps = input steps=%zu channels=%zu; ", history,
			 set->step_count);
	snprintf(description, NN_MAX_DESCRIPTION, "%sdisk = input channels=%zu; %s", steps,
		 set->disk_count, latency_archs[arch].layers);
}
