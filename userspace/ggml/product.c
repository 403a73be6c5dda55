// SPDX-License-Identifier: MIT
#include "product.h"

#include "npu.h"
#include "packing.h"
#include "report.h"

#define MOST_SLICES	64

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

/* Multiplies @packed, which is slice @i2, @i3 of the first operand, by all that it is shared by. */
static int broadcast(struct rkaccel_queue *queue, const struct ggml_tensor *node,
		     const struct rkaccel_weights *packed, int64_t i2, int64_t i3)
{
	int64_t repeats2 = node->ne[2] / node->src[0]->ne[2];
	int64_t repeats3 = node->ne[3] / node->src[0]->ne[3];
	struct rkaccel_matmul_desc descs[MOST_SLICES];
	size_t count = 0;
	int err = 0;

	for (int64_t i = 0; i < repeats2 * repeats3 && !err; i++) {
		int64_t j2 = i2 * repeats2 + i % repeats2, j3 = i3 * repeats3 + i / repeats2;
		struct matrix input = matrix_slice(node->src[1], j2, j3);

		descs[count++] = product_describe(&input, packed, matrix_slice(node, j2, j3).data);
		if (count == MOST_SLICES || i + 1 == repeats2 * repeats3) {
			err = rkaccel_matmul_batch(queue, descs, count);
			totals.batches++;
			count = 0;
		}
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
	return npu_succeeded(err, node->name);
}
