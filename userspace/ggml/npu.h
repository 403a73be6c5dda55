/* SPDX-License-Identifier: MIT */
/* The process's one NPU device, and whether it can still be trusted with work. */
#ifndef GGML_RKACCEL_NPU_H
#define GGML_RKACCEL_NPU_H

#include <stdbool.h>

#include <rkaccel.h>

/* NULL unless npu_open() could open it. It stays open for the life of the process. */
extern struct rkaccel_device *npu;

/* A failure is said. */
void npu_open(void);
bool npu_in_service(void);

/* Takes note of a library call that multiplied by @what, and says what is amiss. Returns !@err. */
bool npu_succeeded(int err, const char *what);

/* If the device has gone, this ends its service. */
int npu_estimate(const struct rkaccel_weights_desc *b, uint32_t m,
		 struct rkaccel_estimate *estimate);

#endif
