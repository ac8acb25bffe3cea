#include "model/nn/kernels.h"

#include "model/nn/kernels_logistic.h"

static void product(const struct nn_product *p)
{
	for (size_t i = 0; i < p->rows; i++) {
		for (size_t j = 0; j < p->cols; j++) {
			float sum = p->start[i * p->start_row + j];

			for (size_t k = 0; k < p->depth; k++)
				sum += p->left[i * p->left_row + k * p->left_depth] *
				       p->right[k * p->cols + j];
			p->out[i * p->cols + j] = p->relu && sum < 0 ? 0 : sum;
		}
	}
}

static void channelwise(const struct nn_channelwise *p)
{
	for (size_t c = 0; c < p->channels; c++) {
		float sum = p->start[c];

		for (size_t i = 0; i < p->count; i++)
			sum += p->a[i * p->a_step + c] * p->b[i * p->b_step + c];
		p->out[c] = p->relu && sum < 0 ? 0 : sum;
	}
}

const struct nn_kernels nn_kernels_portable = {"portable",  product,  channelwise,
					       exponential, logistic, hyperbolic_tangent};

const struct nn_kernels *nn_kernels_at(size_t rank)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f") && rank-- == 0)
		return &nn_kernels_avx512;
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && rank-- == 0)
		return &nn_kernels_avx2;
#elif defined(__aarch64__)
	if (rank-- == 0)
		return &nn_kernels_neon;
#endif
	return rank == 0 ? &nn_kernels_portable : NULL;
}
