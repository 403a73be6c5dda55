// SPDX-License-Identifier: GPL-2.0-only
#include "bo.h"

#include <string.h>
#include <sys/mman.h>
#include <xf86drm.h>

struct bo bo_create(int fd, size_t size)
{
	struct drm_rocket_create_bo args = { .size = size };
	struct bo bo = { .fd = fd, .size = size };

	REQUIRE(!accel_ioctl(fd, DRM_IOCTL_ROCKET_CREATE_BO, &args));
	REQUIRE(args.dma_address + size <= UINT32_MAX + 1ULL);
	bo.handle = args.handle;
	bo.address = args.dma_address;
	bo.map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)args.offset);
	REQUIRE(bo.map != MAP_FAILED);
	return bo;
}

int bo_try_create(int fd, uint64_t size)
{
	struct drm_rocket_create_bo args = { .size = size };

	return accel_ioctl(fd, DRM_IOCTL_ROCKET_CREATE_BO, &args);
}

struct bo bo_upload(int fd, const void *data, size_t size)
{
	struct bo bo = bo_create(fd, size);

	memcpy(bo.map, data, size);
	bo_flush(&bo);
	return bo;
}

void bo_destroy(struct bo *bo)
{
	REQUIRE(!munmap(bo->map, bo->size));
	REQUIRE(!drmCloseBufferHandle(bo->fd, bo->handle));
	bo->map = NULL;
}

int bo_wait_until(const struct bo *bo, int64_t deadline_ns)
{
	struct drm_rocket_prep_bo args = { .handle = bo->handle, .timeout_ns = deadline_ns };

	return accel_ioctl(bo->fd, DRM_IOCTL_ROCKET_PREP_BO, &args);
}

int bo_wait(const struct bo *bo)
{
	return bo_wait_until(bo, deadline_in_ms(PATIENCE_MS));
}

void bo_flush(const struct bo *bo)
{
	struct drm_rocket_fini_bo args = { .handle = bo->handle };

	REQUIRE(!accel_ioctl(bo->fd, DRM_IOCTL_ROCKET_FINI_BO, &args));
}

bool all_bytes_are(const void *memory, size_t size, uint8_t value)
{
	const uint8_t *bytes = memory;

	return !size || (bytes[0] == value && !memcmp(bytes, bytes + 1, size - 1));
}
