// SPDX-License-Identifier: MIT
/* Products with known answers. */
#include <errno.h>

#include "client.h"

int problem_create(struct bench *bench, struct reference *problem, enum rkaccel_type input,
		   uint32_t m, uint32_t k, uint32_t n, uint64_t seed)
{
	enum rkaccel_type output = input == RKACCEL_I8 ? RKACCEL_I32 : RKACCEL_F32;

	if (reference_init_matmul(problem, input, output, m, k, n, seed))
		return bench_fail(bench, "out of memory");
	return 0;
}

int problem_check(struct bench *bench, const struct reference *problem, const void *c)
{
	struct reference_verdict verdict;
	int err = reference_check(problem, c, 0, REFERENCE_QUICK, &verdict);

	if (err == -EDOM)
		return bench_fail(bench, "the NPU's result is wrong: %s", verdict.detail);
	return err ? bench_fail(bench, "out of memory") : 0;
}

struct rocket_product problem_shape(const struct reference *problem, uint32_t m, uint32_t n)
{
	const struct rkaccel_conv_desc *desc = &problem->desc;

	return (struct rocket_product){
		.type = desc->input_type == RKACCEL_I8 ? ROCKET_PRODUCT_I8_I32 :
							 ROCKET_PRODUCT_F16_F32,
		.m = m,
		.k = desc->input_channels,
		.n = n,
		.a_pitch = desc->input_channels * (uint32_t)rkaccel_type_size(desc->input_type),
		.c_pitch = n * (uint32_t)rkaccel_type_size(desc->output_type),
		.column_tiles = true,
	};
}
