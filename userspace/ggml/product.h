/* SPDX-License-Identifier: MIT */
/* One MUL_MAT in the library's terms. */
#ifndef GGML_RKACCEL_PRODUCT_H
#define GGML_RKACCEL_PRODUCT_H

#include <rkaccel.h>

#include "matrix.h"

struct rkaccel_matmul_desc product_describe(const struct matrix *input,
					    const struct rkaccel_weights *packed, void *result);

/* Adds @node, which the NPU has computed, to the totals. */
void product_count(const struct ggml_tensor *node, bool with_resident_weights);

/* Computes @node, packing its matrices for this one use. A failure is said. */
bool product_compute_transient(struct rkaccel_queue *queue, const struct ggml_tensor *node);

#endif
