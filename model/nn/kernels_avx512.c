#include "model/nn/vector_avx512.h"

#include "model/nn/kernels_vector.h"

const struct nn_kernels nn_kernels_avx512 = {"avx512",	  product,  channelwise,
					     exponential, logistic, hyperbolic_tangent};
