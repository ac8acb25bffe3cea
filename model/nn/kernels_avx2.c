#include "model/nn/vector_avx2.h"

#include "model/nn/kernels_vector.h"

const struct nn_kernels nn_kernels_avx2 = {"avx2+fma",	product,  channelwise,
					   exponential, logistic, hyperbolic_tangent};
