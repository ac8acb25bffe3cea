/*
 * The exponential and the logistic function, in plain C with no call or branch, so that each file
 * of kernels gets them vectorised for its own instruction set and all agree to the bit.
 */
#ifndef MODEL_NN_KERNELS_LOGISTIC_H
#define MODEL_NN_KERNELS_LOGISTIC_H

#include <stdint.h>
#include <string.h>

/* Keeps results, and their products with each other, clear of slow denormal numbers. */
#define LARGEST_EXPONENT 30.0F

/* Adding it rounds a float to a whole number, which is then in the low bits of the sum. */
#define ROUNDER 0x1.8p23F

/* e^x = 2^n * e^r with |r| at most ln(2) / 2, and e^r by its series. */
static inline float exponential_of(float x)
{
	x = x < -LARGEST_EXPONENT ? -LARGEST_EXPONENT : x;
	x = x > LARGEST_EXPONENT ? LARGEST_EXPONENT : x;
	float shifted = x * 1.44269504F + ROUNDER, r = x - (shifted - ROUNDER) * 0.69314718F;
	float tail = 1 / 6.0F + r * (1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F))), power;
	uint32_t bits;

	memcpy(&bits, &shifted, sizeof(bits));
	bits = (bits + 127) << 23;
	memcpy(&power, &bits, sizeof(power));
	return power * (1 + r * (1 + r * (0.5F + r * tail)));
}

static void exponential(float *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = exponential_of(values[i]);
}

static void logistic(float *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = 1 / (1 + exponential_of(-values[i]));
}

static void hyperbolic_tangent(float *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		values[i] = 2 / (1 + exponential_of(-2 * values[i])) - 1;
}

#endif
