// SPDX-License-Identifier: GPL-2.0-only
/* What two more cores gain on one large product, from submit to wake, in modelled time. */
#include "fence.h"
#include "job.h"
#include "model.h"

#define LEAST_SPEED_UP	2.8
#define LEAST_BUSY	0.95
/* One timer tick would show in a product of 2 ms, so that one is timed as a mean. */
#define SHORT_ROUNDS	8
/* Wakes every core, and is soon done. */
#define WARMING_SHAPE	((struct shape){ DRM_ROCKET_MATMUL_F16_F32, 1, 1024, 3072 })

DEVICE_FIXTURE(ours, OUR_DRIVER)

struct timing {
	double ms;
	double busy;
};

static struct timing run(int fd, const struct product *product, uint32_t core_mask, int rounds)
{
	struct product warming = product_create(fd, WARMING_SHAPE, 0);
	uint32_t queue = queue_create(fd, core_mask), done = sync_create(fd);
	const struct drm_rocket_sync signal = SIGNAL(done, 0);
	struct drm_rocket_matmul args = {
		.queue = queue,
		.ops = ARRAY_OF(&product->op, 1),
		.syncs = ARRAY_OF(&signal, 1),
	};
	struct timing timing;
	int64_t start;
	double ns;

	product_clear(product);
	REQUIRE(!matmul_submit(fd, queue, &warming.op, 1) && !bo_wait(&warming.c));
	clear_counters();

	start = now_ns();
	for (int round = 0; round < rounds; round++) {
		REQUIRE(!accel_ioctl(fd, DRM_IOCTL_ROCKET_MATMUL, &args));
		REQUIRE(!sync_wait(fd, done, 0, PATIENCE_MS));
	}
	ns = (double)(now_ns() - start);

	timing.ms = ns / 1e6 / rounds;
	timing.busy = (double)counter("busy_ns") / ns / __builtin_popcount(core_mask);
	REQUIRE(product_is_right(product));
	return timing;
}

static bool scales(int fd, struct shape shape, int rounds)
{
	struct product product = product_create(fd, shape, 0);
	struct timing one = run(fd, &product, 1, rounds);
	struct timing three = run(fd, &product, ALL_CORES, rounds);

	printf("# modelled: %.3f ms on one core, %.3f on three; %.3f times, %.1f%% busy\n", one.ms,
	       three.ms, one.ms / three.ms, 100 * three.busy);
	return one.ms / three.ms >= LEAST_SPEED_UP && three.busy >= LEAST_BUSY;
}

TEST_F(ours, fp16_scales)
{
	const struct shape shape = { DRM_ROCKET_MATMUL_F16_F32, 512, 4096, 4096 };

	EXPECT_TRUE(scales(self->fd, shape, 1));
}

TEST_F(ours, int8_scales)
{
	const struct shape shape = { DRM_ROCKET_MATMUL_I8_I32, 128, 1024, 8192 };

	EXPECT_TRUE(scales(self->fd, shape, SHORT_ROUNDS));
}

/* As the slices of a deep product. Whole, one core would get half as much again as the others. */
TEST_F(ours, seven_equal_products_load_the_cores_evenly)
{
	const struct shape shape = { DRM_ROCKET_MATMUL_F16_F32, 8, 1024, 768 };
	struct drm_rocket_matmul_op ops[7];
	struct product products[ARRAY_SIZE(ops)];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		products[i] = product_create(self->fd, shape, i * ALIGNMENT);
		ops[i] = products[i].op;
	}
	clear_counters();
	ASSERT_EQ(0, matmul_submit(self->fd, queue_create(self->fd, 0), ops, ARRAY_SIZE(ops)));
	for (size_t i = 0; i < ARRAY_SIZE(ops); i++)
		EXPECT_TRUE(product_is_right(&products[i]));
	for_each_core(core, ALL_CORES)
		EXPECT_GE(counter_of("busy_ns", core) * DRM_ROCKET_MAX_CORES,
			  (uint64_t)(LEAST_BUSY * (double)counter("busy_ns")));
}

TEST_HARNESS_MAIN
