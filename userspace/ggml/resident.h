/* SPDX-License-Identifier: MIT */
/* Products with resident weights. */
#ifndef GGML_RKACCEL_RESIDENT_H
#define GGML_RKACCEL_RESIDENT_H

#include "ahead.h"

#define RESIDENT_MOST_PRODUCTS	8

/*
 * Computes @nodes, which have one input, in one submit. Returns how many of them, from the first,
 * are done. If none, that is said, and the first is for the CPU.
 */
unsigned int resident_compute(struct rkaccel_queue *queue, struct ahead *ahead,
			      struct ggml_tensor *const *nodes, unsigned int count);

#endif
