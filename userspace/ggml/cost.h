/* SPDX-License-Identifier: MIT */
/* Whether a product is likely to be faster on the NPU than on the RK3588's CPUs. */
#ifndef GGML_RKACCEL_COST_H
#define GGML_RKACCEL_COST_H

#include "matrix.h"

/* For @m rows of input. Weights that are not yet placed could still get the CPU's own layout. */
bool cost_expects_gain(const struct matrix *weights, uint32_t m, bool placed);

#endif
