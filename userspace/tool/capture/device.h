/* SPDX-License-Identifier: MIT */
/* One open file of the NPU, under either driver. */
#ifndef CAPTURE_DEVICE_H
#define CAPTURE_DEVICE_H

#include <rocket_accel.h>
#include <stdbool.h>
#include <stdint.h>

struct device {
	int fd;
	/* The driver has the extensions. */
	bool extended;
	uint32_t core_mask;
};

struct device device_of(int fd);
int device_create_buffer(const struct device *device, uint64_t size,
			 struct drm_rocket_create_bo *created);
void device_close_buffer(const struct device *device, uint32_t handle);
/* Hands what the CPU has written to the NPU. */
int device_flush(const struct device *device, uint32_t handle);

#endif
