// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "device.h"
#include "error.h"
#include "node.h"
#include "program/product.h"

/* Mainline resets a core after 500 ms, and leaves the clock at 200 MHz. */
#define STOCK_QUANTUM_US	10000
#define STOCK_BATCH		1024

const char *rkaccel_version(void)
{
	return RKACCEL_VERSION;
}

static int query(struct rkaccel_device *device, uint32_t type, uint32_t index, void *answer,
		 uint32_t size)
{
	struct drm_rocket_dev_query request = {
		.type = type, .index = index, .pointer = (uintptr_t)answer, .size = size,
	};

	return rka_node_ioctl(device->fd, DRM_IOCTL_ROCKET_DEV_QUERY, &request);
}

static int identify_driver(struct rkaccel_device *device)
{
	int err = query(device, DRM_ROCKET_QUERY_LIMITS, 0, &device->limits,
			sizeof(device->limits));

	device->extended = !err;
	if (err != -EINVAL && err != -ENOTTY)
		return err ? rka_fail(err, "cannot query the NPU: %m") : 0;

	device->stock_info.features = DRM_ROCKET_FEATURE_COLUMN_TILES;
	device->limits = (struct drm_rocket_limits){
		.jobs = STOCK_BATCH,
		.tasks = STOCK_BATCH,
		.ops = STOCK_BATCH,
		.matmul_k = ROCKET_PRODUCT_MAX_K,
		.quantum_us = STOCK_QUANTUM_US,
	};
	return 0;
}

int rkaccel_open(const char *path, struct rkaccel_device **result)
{
	struct rkaccel_device *device;
	int fd = rka_node_open(path), err;

	if (fd < 0)
		return fd;
	device = calloc(1, sizeof(*device));
	if (!device) {
		rka_node_close(fd);
		return rka_no_memory();
	}
	device->fd = fd;
	pthread_mutex_init(&device->arena_lock, NULL);

	err = identify_driver(device);
	if (err)
		rkaccel_close(device);
	else
		*result = device;
	return err;
}

void rkaccel_close(struct rkaccel_device *device)
{
	if (!device)
		return;
	pthread_mutex_destroy(&device->arena_lock);
	rka_node_close(device->fd);
	free(device);
}

int rka_device_info(struct rkaccel_device *device, struct drm_rocket_info *info)
{
	int err;

	*info = device->stock_info;
	if (!device->extended)
		return 0;
	err = query(device, DRM_ROCKET_QUERY_INFO, 0, info, sizeof(*info));
	return err ? rka_fail(err, "cannot query the NPU: %m") : 0;
}

int rkaccel_get_info(struct rkaccel_device *device, struct rkaccel_info *info)
{
	struct drm_rocket_info driver;
	int err = rka_device_info(device, &driver);

	if (err)
		return err;
	*info = (struct rkaccel_info){
		.features = device->extended ? RKACCEL_FEATURE_EXTENDED : 0,
		.clock_hz = driver.clock_hz,
		.max_clock_hz = driver.max_clock_hz ?: driver.clock_hz,
		.top_clock_hz = driver.top_clock_hz ?: driver.clock_hz,
		.core_mask = driver.core_mask,
		.hw_version = driver.hw_version,
		.max_direct_k = device->limits.matmul_k,
	};
	if (driver.features & DRM_ROCKET_FEATURE_COLUMN_TILES)
		info->features |= RKACCEL_FEATURE_WIDE_C_PITCH;
	if (driver.features & DRM_ROCKET_FEATURE_WIDE_A_PITCH)
		info->features |= RKACCEL_FEATURE_WIDE_A_PITCH;
	return 0;
}

int rkaccel_get_core_stats(struct rkaccel_device *device, unsigned int core,
			   struct rkaccel_core_stats *stats)
{
	struct drm_rocket_core_stats driver = { 0 };
	int err;

	if (!device->extended)
		return rka_fail(-EOPNOTSUPP, "the mainline rocket driver keeps no statistics");
	err = query(device, DRM_ROCKET_QUERY_CORE, core, &driver, sizeof(driver));
	if (err)
		return rka_fail(err, "cannot read the statistics of core %u: %m", core);
	*stats = (struct rkaccel_core_stats){
		.busy_ns = driver.busy_ns,
		.jobs = driver.jobs,
		.tasks = driver.tasks,
		.commits = driver.commits,
		.interrupts = driver.interrupts,
		.timeouts = driver.timeouts,
		.faults = driver.faults,
		.resets = driver.resets,
	};
	return 0;
}
