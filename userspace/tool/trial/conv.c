// SPDX-License-Identifier: MIT
#include "../common/pool.h"
#include "../tool.h"
#include "trial.h"

#define DEFAULT_TYPE	"f16_f16"

static const char help[] =
	"Usage: rkaccel conv SHAPE [OPTION...]\n\n"
	"Convolves random data on the NPU, checks the result against the CPU, and\n"
	"shows what each core did.\n\n";

static int pack_weights(struct trial *trial)
{
	return rkaccel_conv_create(trial->device, &trial->reference.desc, &trial->conv);
}

static int convolve(struct trial *trial)
{
	return rkaccel_conv_run(trial->queue, trial->conv, trial->reference.input, trial->output);
}

static enum status read_shape(struct trial *trial, const char *name)
{
	const char *problem = reference_parse_shape(name, &trial->problem);
	struct rkaccel_conv_desc *desc = &trial->problem.desc;
	uint32_t height, width;

	if (problem)
		return complain(STATUS_USAGE, "'%s' is no shape: %s; see rkaccel conv --help", name,
				problem);
	desc->input_type = trial->type->input;
	desc->output_type = trial->type->output;
	reference_name_shape(&trial->problem, trial->shape);
	if (trial->problem.extras & REFERENCE_CHANNEL_REQUANT && desc->output_type != RKACCEL_I8)
		return complain(STATUS_USAGE, "pcq needs --type i8_i8");
	if (rkaccel_conv_output_size(desc, &height, &width))
		return complain(STATUS_USAGE, "%s: %s", trial->shape, rkaccel_last_error());
	return STATUS_OK;
}

enum status conv_command(int argc, char **argv)
{
	struct trial trial = { .prepare = pack_weights, .execute = convolve };
	struct command_line line = {
		"conv", .help = pool_format("%s%s", help, reference_shape_help),
	};

	if (!trial_read_command_line(&trial, &line, DEFAULT_TYPE, argc, argv))
		return line.status;
	if (line.operand_count != 1)
		return complain(STATUS_USAGE, "conv takes one SHAPE; see rkaccel conv --help");
	return read_shape(&trial, line.operands[0]) ?: trial_run(&trial);
}
