/*
 * The vector kernels, written once for any width. Include a vector_*.h first.
 */
#ifndef MODEL_NN_KERNELS_VECTOR_H
#define MODEL_NN_KERNELS_VECTOR_H

#include "model/nn/kernels.h"
#include "model/nn/kernels_logistic.h"

/* Eight accumulators cover the latency of a multiply-add on two ports, and fit 16 registers. */
#define TILE_ROWS 4
#define TILE_VECTORS 2

SPECIALISED vector load_lanes(const float *from, size_t lanes)
{
	return lanes == LANES ? vector_load(from) : vector_load_first(from, lanes);
}

SPECIALISED void store_lanes(float *to, vector value, size_t lanes, bool relu)
{
	if (relu)
		value = vector_relu(value);
	if (lanes == LANES)
		vector_store(to, value);
	else
		vector_store_first(to, value, lanes);
}

/* `rows` and `vectors` are constants at every call, so the sums stay in registers. */
SPECIALISED void tile(const struct nn_product *p, size_t row, size_t col, size_t rows,
		      size_t vectors, size_t lanes)
{
	vector sum[TILE_ROWS][TILE_VECTORS];
	const float *left = p->left + row * p->left_row;

	UNROLLED
	for (size_t i = 0; i < rows; i++) {
		UNROLLED
		for (size_t v = 0; v < vectors; v++)
			sum[i][v] = load_lanes(
				p->start + (row + i) * p->start_row + col + v * LANES, lanes);
	}
	for (size_t k = 0; k < p->depth; k++) {
		UNROLLED
		for (size_t v = 0; v < vectors; v++) {
			vector right = load_lanes(p->right + k * p->cols + col + v * LANES, lanes);

			UNROLLED
			for (size_t i = 0; i < rows; i++)
				sum[i][v] = vector_fma(
					vector_of(left[i * p->left_row + k * p->left_depth]), right,
					sum[i][v]);
		}
	}
	UNROLLED
	for (size_t i = 0; i < rows; i++) {
		UNROLLED
		for (size_t v = 0; v < vectors; v++)
			store_lanes(p->out + (row + i) * p->cols + col + v * LANES, sum[i][v],
				    lanes, p->relu);
	}
}

SPECIALISED void strip(const struct nn_product *p, size_t col, size_t vectors, size_t lanes)
{
	size_t row = 0;

	for (; row + TILE_ROWS <= p->rows; row += TILE_ROWS)
		tile(p, row, col, TILE_ROWS, vectors, lanes);
	for (; row < p->rows; row++)
		tile(p, row, col, 1, vectors, lanes);
}

static void product(const struct nn_product *shared)
{
	/* A copy, or every store to `out` would force the compiler to load the fields again. */
	const struct nn_product p = *shared;
	size_t col = 0;

	for (; col + TILE_VECTORS * LANES <= p.cols; col += TILE_VECTORS * LANES)
		strip(&p, col, TILE_VECTORS, LANES);
	for (; col + LANES <= p.cols; col += LANES)
		strip(&p, col, 1, LANES);
	if (col < p.cols)
		strip(&p, col, 1, p.cols - col);
}

SPECIALISED void channel_group(const struct nn_channelwise *p, size_t c, size_t lanes)
{
	vector sum = load_lanes(p->start + c, lanes);

	for (size_t i = 0; i < p->count; i++)
		sum = vector_fma(load_lanes(p->a + i * p->a_step + c, lanes),
				 load_lanes(p->b + i * p->b_step + c, lanes), sum);
	store_lanes(p->out + c, sum, lanes, p->relu);
}

static void channelwise(const struct nn_channelwise *p)
{
	size_t c = 0;

	for (; c + LANES <= p->channels; c += LANES)
		channel_group(p, c, LANES);
	if (c < p->channels)
		channel_group(p, c, p->channels - c);
}

#endif
