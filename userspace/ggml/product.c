// SPDX-License-Identifier: MIT
#include "product.h"

#include <errno.h>
#include <stdlib.h>

#include "npu.h"
#include "packing.h"
#include "report.h"

struct rkaccel_matmul_desc product_describe(const struct matrix *input,
					    const struct rkaccel_weights *packed, void *result)
{
	return (struct rkaccel_matmul_desc){
		.m = input->rows,
		.a = input->data,
		.a_pitch = input->pitch,
		/* The library scales each fp32 row, so none overflows fp16. */
		.a_type = input->type == GGML_TYPE_F32 ? RKACCEL_F32 : RKACCEL_NO_TYPE,
		.b = packed,
		.c = result,
		.c_type = RKACCEL_F32,
	};
}

void product_count(const struct ggml_tensor *node, bool with_resident_weights)
{
	uint64_t macs = ggml_nelements(node) * node->src[0]->ne[0];

	totals.products++;
	totals.macs += macs;
	if (with_resident_weights)
		totals.weight_macs += macs;
}

/* The library takes no bf16, whose range fp16 lacks. The caller frees the result's data. */
static struct matrix widened(const struct matrix *narrow)
{
	struct matrix wide = *narrow;

	wide.type = GGML_TYPE_F32;
	wide.pitch = matrix_row_bytes(&wide);
	wide.data = calloc(wide.rows, wide.pitch);
	if (wide.data)
		matrix_to_float(narrow, 0, narrow->rows, (float *)wide.data);
	return wide;
}

static int multiply(struct rkaccel_queue *queue, struct matrix input,
		    const struct rkaccel_weights *packed, void *result)
{
	bool widen = input.type == GGML_TYPE_BF16;
	struct rkaccel_matmul_desc desc;
	int err;

	if (widen)
		input = widened(&input);
	if (!input.data)
		return -ENOMEM;
	desc = product_describe(&input, packed, result);
	err = rkaccel_matmul(queue, &desc);
	totals.batches++;
	if (widen)
		free(input.data);
	return err;
}

/* Multiplies @packed, which is slice @i2, @i3 of the first operand, by all that it is shared by. */
static int broadcast(struct rkaccel_queue *queue, const struct ggml_tensor *node,
		     const struct rkaccel_weights *packed, int64_t i2, int64_t i3)
{
	int64_t repeats2 = node->ne[2] / node->src[0]->ne[2];
	int64_t repeats3 = node->ne[3] / node->src[0]->ne[3];
	int err = 0;

	for (int64_t i = 0; i < repeats2 * repeats3 && !err; i++) {
		int64_t j2 = i2 * repeats2 + i % repeats2, j3 = i3 * repeats3 + i / repeats2;

		err = multiply(queue, matrix_slice(node->src[1], j2, j3), packed,
			       matrix_slice(node, j2, j3).data);
	}
	return err;
}

bool product_compute_transient(struct rkaccel_queue *queue, const struct ggml_tensor *node)
{
	const struct ggml_tensor *first = node->src[0];
	int err = 0;

	for (int64_t i = 0; i < first->ne[2] * first->ne[3] && !err; i++) {
		int64_t i2 = i % first->ne[2], i3 = i / first->ne[2];
		struct matrix source = matrix_slice(first, i2, i3);
		struct rkaccel_weights *packed = NULL;

		err = pack_transient(&source, &packed);
		if (!err)
			err = broadcast(queue, node, packed, i2, i3);
		rkaccel_weights_destroy(packed);
	}
	if (!err)
		product_count(node, false);
	return npu_succeeded(err, first->name);
}
