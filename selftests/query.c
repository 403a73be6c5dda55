// SPDX-License-Identifier: GPL-2.0-only
/* DEV_QUERY. */
#include "harness.h"
#include "job.h"
#include "sysfs.h"

#define RK3588_VERSION	0x46495245
#define MIN_CLOCK_HZ	198000000U
#define MAX_CLOCK_HZ	1000000000U

DEVICE_FIXTURE(query, OUR_DRIVER)

TEST_F(query, info)
{
	const uint64_t ioctls = DRM_ROCKET_FEATURE_QUEUES | DRM_ROCKET_FEATURE_MATMUL |
				DRM_ROCKET_FEATURE_EXEC | DRM_ROCKET_FEATURE_BO_SYNC;
	struct drm_rocket_info info = accel_info(self->fd);

	EXPECT_EQ(ioctls, info.features & ioctls);
	EXPECT_NE(0, info.core_mask);
	EXPECT_EQ(0, info.core_mask & ~ALL_CORES);
	EXPECT_EQ(RK3588_VERSION, info.hw_version);
	EXPECT_GE(info.clock_hz, MIN_CLOCK_HZ);
	EXPECT_LE(info.clock_hz, MAX_CLOCK_HZ);
}

TEST_F(query, mode)
{
	struct drm_rocket_info info = accel_info(self->fd);
	bool dma32 = !strcmp("Y", file_text("/sys/module/rocket/parameters", "dma32"));

	EXPECT_EQ(dma32, !!(info.features & DRM_ROCKET_FEATURE_DMA32));
	for_each_core(core, info.core_mask) {
		EXPECT_EQ(!core_has_iommu(core), !!(info.features & DRM_ROCKET_FEATURE_OWN_TABLES));
	}
}

TEST_F(query, limits_are_usable)
{
	struct drm_rocket_limits limits = accel_limits(self->fd);
	uint32_t each[sizeof(limits) / sizeof(uint32_t)];

	memcpy(each, &limits, sizeof(limits));
	for (size_t i = 0; i < ARRAY_SIZE(each); i++) {
		EXPECT_NE(0, each[i]) TH_LOG("limit number %zu", i);
	}
	EXPECT_GE(limits.queued_jobs, limits.jobs);
	EXPECT_GE(limits.queued_tasks, limits.tasks);
	EXPECT_GE(limits.job_timeout_ms, limits.stall_timeout_ms);
	EXPECT_EQ(0, limits.matmul_k % K_BLOCK);
}

TEST_F(query, window_follows_buffers)
{
	struct drm_rocket_window empty = accel_window(self->fd), window;
	size_t page = getpagesize();
	struct bo bo = bo_create(self->fd, 2 * page + 1);

	EXPECT_EQ(0, empty.used);
	EXPECT_LE(empty.largest_hole, empty.size);
	EXPECT_LE(empty.size, UINT32_MAX + 1ULL);

	window = accel_window(self->fd);
	EXPECT_EQ(4 * page, window.used) TH_LOG("three pages and a guard page");
	EXPECT_EQ(empty.largest_hole - window.used, window.largest_hole);

	bo_destroy(&bo);
	window = accel_window(self->fd);
	EXPECT_EQ(0, memcmp(&empty, &window, sizeof(window)));
}

TEST_F(query, each_core_counts_its_own_work)
{
	const uint32_t tasks = 4;

	for_each_core(core, accel_info(self->fd).core_mask) {
		struct product product = product_create(self->fd, SMALL_SHAPE, 0);
		struct job *job = job_create_from(product, tasks, 0);
		struct activity before = accel_activity(self->fd), done;
		int64_t start = now_ns();

		ASSERT_EQ(0, job_exec(job, queue_create(self->fd, 1U << core)));
		ASSERT_TRUE(product_is_right(&job->product));
		done = accel_activity_since(self->fd, &before);
		EXPECT_EQ(1U << core, done.working_cores);
		EXPECT_EQ(1, done.total.jobs);
		EXPECT_EQ(tasks, done.total.tasks);
		EXPECT_EQ(tasks, done.total.commits);
		EXPECT_EQ(tasks, done.total.interrupts);
		EXPECT_EQ(0, done.total.timeouts + done.total.faults + done.total.resets);
		EXPECT_GT(done.total.busy_ns, 0);
		EXPECT_LE(done.total.busy_ns, (uint64_t)(now_ns() - start));
	}
}

FIXTURE(size) { int fd; };

FIXTURE_VARIANT(size) {
	uint32_t type;
	uint32_t size;
};

FIXTURE_VARIANT_ADD(size, info) { DRM_ROCKET_QUERY_INFO, sizeof(struct drm_rocket_info) };
FIXTURE_VARIANT_ADD(size, limits) { DRM_ROCKET_QUERY_LIMITS, sizeof(struct drm_rocket_limits) };
FIXTURE_VARIANT_ADD(size, window) { DRM_ROCKET_QUERY_WINDOW, sizeof(struct drm_rocket_window) };
FIXTURE_VARIANT_ADD(size, core) { DRM_ROCKET_QUERY_CORE, sizeof(struct drm_rocket_core_stats) };

FIXTURE_OPENS(size, OUR_DRIVER)

TEST_F(size, null_short_exact_and_long)
{
	const uint32_t step = sizeof(uint64_t);
	uint8_t exact[256] = {}, answer[sizeof(exact)];
	struct drm_rocket_dev_query args = { .type = variant->type };

	ASSERT_EQ(0, accel_ioctl(self->fd, DRM_IOCTL_ROCKET_DEV_QUERY, &args));
	ASSERT_EQ(variant->size, args.size);
	args.pointer = POINTER(exact);
	ASSERT_EQ(0, accel_ioctl(self->fd, DRM_IOCTL_ROCKET_DEV_QUERY, &args));

	for (uint32_t size = step; size <= variant->size + step; size += step) {
		memset(answer, GUARD_BYTE, sizeof(answer));
		args.pointer = POINTER(answer);
		args.size = size;
		ASSERT_EQ(0, accel_ioctl(self->fd, DRM_IOCTL_ROCKET_DEV_QUERY, &args));
		EXPECT_EQ(variant->size, args.size);
		EXPECT_EQ(0, memcmp(exact, answer, size));
		EXPECT_TRUE(all_bytes_are(answer + size, sizeof(answer) - size, GUARD_BYTE));
	}
}

TEST_HARNESS_MAIN
