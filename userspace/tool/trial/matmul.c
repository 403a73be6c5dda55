// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "../tool.h"
#include "trial.h"

#define DEFAULT_TYPE	"f16_f32"

enum { M, K, N, SIZES };

static const char help[] =
	"Usage: rkaccel matmul M K N [OPTION...]\n\n"
	"Computes C[M,N] = A[M,K] x B[K,N] of random data on the NPU, checks C\n"
	"against the CPU, and shows what each core did.\n";

static int pack_b(struct trial *trial)
{
	const struct rkaccel_conv_desc *problem = &trial->reference.desc;
	const struct rkaccel_weights_desc b = {
		.type = problem->input_type,
		.layout = RKACCEL_B_NK,
		.k = problem->input_channels,
		.n = problem->output_channels,
		.data = problem->weights,
		.expected_m = problem->height.size,
	};

	return rkaccel_weights_create(trial->device, &b, &trial->weights);
}

static int multiply(struct trial *trial)
{
	const struct rkaccel_conv_desc *problem = &trial->reference.desc;
	const struct rkaccel_matmul_desc product = {
		.m = problem->height.size,
		.a = trial->reference.input,
		.b = trial->weights,
		.c = trial->output,
		.c_type = problem->output_type,
		.requant = problem->requant,
	};

	return rkaccel_matmul(trial->queue, &product);
}

enum status matmul_command(int argc, char **argv)
{
	static const char *const names[SIZES] = { "M", "K", "N" };
	struct trial trial = { .prepare = pack_b, .execute = multiply };
	struct command_line line = { "matmul", .help = help };
	uint32_t size[SIZES];

	if (!trial_read_command_line(&trial, &line, DEFAULT_TYPE, argc, argv))
		return line.status;
	if (line.operand_count != SIZES)
		return complain(STATUS_USAGE, "matmul takes M, K and N; see rkaccel matmul --help");
	for (int i = 0; i < SIZES; i++)
		if (parse_number(names[i], line.operands[i], UINT32_MAX, &size[i]))
			return STATUS_USAGE;

	snprintf(trial.shape, sizeof(trial.shape), "%ux%ux%u", size[M], size[K], size[N]);
	trial.problem = reference_matmul_shape(trial.type->input, trial.type->output, size[M],
					       size[K], size[N]);
	return trial_run(&trial);
}
