#include "model/nn/vector_neon.h"

#include "model/nn/kernels_vector.h"

const struct nn_kernels nn_kernels_neon = {"neon",	product,  channelwise,
					   exponential, logistic, hyperbolic_tangent};
