// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "checked.h"
#include "clock.h"

const struct checked_product checked_plain[] = {
	{ .input = RKACCEL_I8, .m = 8, .k = 64, .n = 32 },
	{ .input = RKACCEL_F16, .m = 8, .k = 64, .n = 32 },
};

const struct checked_product checked_column_tiles[] = {
	{ .input = RKACCEL_I8, .m = 16, .k = 64, .n = 64, .margin = 256 },
	{ .input = RKACCEL_F16, .m = 16, .k = 64, .n = 48, .margin = 192 },
};

static const struct phrase no_error, no_memory = { "out of memory" };

static struct phrase explain_failure(struct rkaccel_queue *queue)
{
	struct phrase error = phrase("%s", rkaccel_last_error());
	struct rkaccel_queue_status status;

	if (queue && !rkaccel_queue_get_status(queue, &status) && status.failures)
		return phrase("%s", rkaccel_reason_text(status.reason));
	return error;
}

static int create_operands(struct checked_job *job, const struct checked_product *product)
{
	const struct reference *reference = &job->reference;
	const struct rkaccel_weights_desc b = {
		.type = product->input,
		.k = product->k,
		.n = product->n,
		.data = reference->desc.weights,
	};
	size_t row_bytes = reference->input_bytes / product->m;
	char *a;
	int err;

	job->a.pitch = row_bytes + product->a_margin;
	job->c.pitch = reference->output_bytes / product->m + 2UL * product->margin;
	job->c.offset = product->margin;
	err = rkaccel_weights_create(job->device, &b, &job->b) ?:
	      rkaccel_buffer_create(job->device, product->m * job->a.pitch, &job->a.buffer) ?:
	      rkaccel_buffer_create(job->device, product->m * job->c.pitch, &job->c.buffer);
	if (err)
		return err;

	a = memset(rkaccel_buffer_data(job->a.buffer), CHECKED_FILLER, product->m * job->a.pitch);
	for (size_t y = 0; y < product->m; y++)
		memcpy(a + y * job->a.pitch, (char *)reference->input + y * row_bytes, row_bytes);
	return 0;
}

struct phrase checked_prepare(struct checked_job *job, struct rkaccel_device *device,
			      uint32_t cores, const struct checked_product *product)
{
	enum rkaccel_type output = product->input == RKACCEL_I8 ? RKACCEL_I32 : RKACCEL_F32;

	*job = (struct checked_job){ .device = device, .op_count = product->slices ?: 1 };
	job->ops = calloc(job->op_count, sizeof(*job->ops));
	if (!job->ops || reference_init_matmul(&job->reference, product->input, output, product->m,
					       product->k, product->n, CHECKED_SEED))
		return no_memory;
	if (rkaccel_queue_create(device, cores, RKACCEL_PRIORITY_NORMAL, &job->queue) ||
	    create_operands(job, product))
		return explain_failure(job->queue);

	for (size_t i = 0; i < job->op_count; i++) {
		struct rkaccel_matmul_op *op = &job->ops[i];

		*op = (struct rkaccel_matmul_op){
			.m = product->m / job->op_count,
			.c_type = output,
			.a = job->a,
			.b = job->b,
			.c = job->c,
		};
		op->a.offset += i * op->m * op->a.pitch;
		op->c.offset += i * op->m * op->c.pitch;
	}
	return no_error;
}

struct phrase checked_compare(const struct reference *reference, const void *c, size_t pitch)
{
	struct reference_verdict verdict;
	int err = reference_check(reference, c, pitch, REFERENCE_EVERY_ELEMENT, &verdict);

	if (err == -EDOM)
		return phrase("a wrong answer: %s", verdict.detail);
	return err ? no_memory : no_error;
}

static struct phrase judge(const struct checked_job *job, uint32_t rows)
{
	const struct rkaccel_matrix *c = &job->c;
	const unsigned char *row = rkaccel_buffer_data(c->buffer);

	for (uint32_t y = 0; y < rows; y++, row += c->pitch)
		for (size_t x = 0; x < c->offset; x++)
			if (row[x] != CHECKED_FILLER || row[c->pitch - 1 - x] != CHECKED_FILLER)
				return phrase("a write outside row %u of the result", y);
	row = rkaccel_buffer_data(c->buffer);
	return checked_compare(&job->reference, row + c->offset, c->pitch);
}

static int execute(struct checked_job *job)
{
	struct rkaccel_info info = { 0 };
	uint64_t start = monotonic_ns();
	int err = rkaccel_matmul_submit(job->queue, job->ops, job->op_count) ?:
		  rkaccel_get_info(job->device, &info) ?: rkaccel_buffer_wait(job->c.buffer);

	job->elapsed_ns = monotonic_ns() - start;
	job->clock_hz = info.clock_hz;
	return err;
}

struct phrase checked_run(struct checked_job *job)
{
	uint32_t rows = job->reference.output_height;
	size_t bytes = rows * job->c.pitch;
	void *c = memset(rkaccel_buffer_data(job->c.buffer), CHECKED_FILLER, bytes);
	struct phrase error;

	if (execute(job))
		return explain_failure(job->queue);
	if (job->right_c && !memcmp(c, job->right_c, bytes))
		return no_error;

	error = judge(job, rows);
	if (*error.text || job->right_c)
		return error;
	job->right_c = malloc(rkaccel_buffer_size(job->c.buffer));
	if (!job->right_c)
		return no_memory;
	memcpy(job->right_c, c, bytes);
	return no_error;
}

void checked_free(struct checked_job *job)
{
	rkaccel_queue_destroy(job->queue);
	rkaccel_buffer_destroy(job->a.buffer);
	rkaccel_buffer_destroy(job->c.buffer);
	rkaccel_weights_destroy(job->b);
	reference_free(&job->reference);
	free(job->ops);
	free(job->right_c);
}

struct phrase checked_try(struct rkaccel_device *device, uint32_t cores,
			  const struct checked_product *products, size_t count)
{
	struct phrase error = no_error;

	for (size_t i = 0; i < count && !*error.text; i++) {
		struct checked_job job;

		error = checked_prepare(&job, device, cores, &products[i]);
		if (!*error.text)
			error = checked_run(&job);
		checked_free(&job);
	}
	return error;
}
