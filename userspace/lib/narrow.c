// SPDX-License-Identifier: MIT
#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "loops.h"
#include "narrow.h"

/* A row's largest magnitude is moved into [2^-1, 2^15), which leaves room to round. */
#define LOWEST_EXPONENT		0
#define HIGHEST_EXPONENT	15
/* A factor and its inverse are both normal numbers up to this. */
#define LARGEST_SHIFT		(1 - FLT_MIN_EXP)

/* A power of two loses nothing, and the least shift keeps most rows as they are. */
static struct rka_narrowing to_half(float largest)
{
	int exponent = 0, shift;

	if (isfinite(largest))
		frexpf(largest, &exponent);
	shift = MIN(MAX(exponent, LOWEST_EXPONENT), HIGHEST_EXPONENT) - exponent;
	shift = MIN(shift, LARGEST_SHIFT);
	return (struct rka_narrowing){ RKACCEL_F16, ldexpf(1, shift), ldexpf(1, -shift) };
}

static struct rka_narrowing to_byte(float largest)
{
	if (!isfinite(largest))
		return (struct rka_narrowing){ RKACCEL_I8, 0, NAN };
	if (largest < FLT_MIN * INT8_MAX)
		return (struct rka_narrowing){ RKACCEL_I8, 0, 0 };
	return (struct rka_narrowing){ RKACCEL_I8, INT8_MAX / largest, largest / INT8_MAX };
}

struct rka_narrowing rka_narrowing(enum rkaccel_type type, const void *row, size_t count)
{
	float largest = rka_largest_magnitude(row, count);

	return type == RKACCEL_F16 ? to_half(largest) : to_byte(largest);
}

void rka_narrow(const struct rka_narrowing *narrowing, void *to, const void *from, size_t count)
{
	if (narrowing->type == RKACCEL_F16)
		rka_f32_to_f16(to, from, count, narrowing->factor);
	else
		rka_f32_to_i8(to, from, count, narrowing->factor);
}
