// SPDX-License-Identifier: GPL-2.0-only
/* A language model's products through the library: deep, wide, in many windows and threads. */
#include "client.h"
#include "layer.h"

/* Small enough for a few MiB of weights to need several. */
#define WINDOW_MIB	"2"

LIBRARY_FIXTURE(layers)

TEST_F(layers, deep_and_wide)
{
	struct layer layers[] = {
		{ .type = RKACCEL_F16, .m = 3, .k = 11008, .n = 48, .taps = 1024,
		  .expected_m = 512 },
		{ .type = RKACCEL_I8, .m = 3, .k = 14336, .n = 48, .taps = 1024 },
		{ .type = RKACCEL_F16, .m = 3, .k = 32768, .n = 48, .taps = 1024 },
		{ .type = RKACCEL_F16, .m = 2, .k = 32, .n = 151936, .taps = 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		ASSERT_CALL(layer_create(&layers[i], self->device));
		EXPECT_TRUE(layer_run(&layers[i], self->queue));
		layer_destroy(&layers[i]);
	}
}

TEST_F(layers, threads_across_windows)
{
	struct layer shared = { .type = RKACCEL_F16, .m = 3, .k = 1024, .n = 2500 };
	struct rkaccel_counters counters;
	struct rkaccel_device *device;

	ASSERT_CALL(rkaccel_open(NULL, &device));
	ASSERT_CALL(layer_create(&shared, device));
	rkaccel_get_counters(device, &counters);
	EXPECT_EQ(3, counters.windows);
	EXPECT_TRUE(layer_run_threads(&shared, device));
	layer_destroy(&shared);
	rkaccel_close(device);
}

/* Each B lies in two windows of its own, and both products write the same C. */
TEST_F(layers, in_place_across_windows)
{
	struct layer first = { .type = RKACCEL_I8, .m = 4, .k = 2048, .n = 1536 }, second = first;
	struct rkaccel_matmul_op ops[2] = { { .m = first.m, .c_type = RKACCEL_I32 } };
	struct rkaccel_info info;

	second.seed = 1;
	ASSERT_CALL(rkaccel_get_info(self->device, &info));
	ASSERT_CALL(layer_create(&first, self->device));
	ASSERT_CALL(layer_create(&second, self->device));
	ASSERT_CALL(rkaccel_buffer_create(self->device, (size_t)first.m * first.k,
					  &ops->a.buffer));
	ASSERT_CALL(rkaccel_buffer_create(self->device, sizeof(int32_t) * first.m * first.n,
					  &ops->c.buffer));
	memcpy(rkaccel_buffer_data(ops->a.buffer), first.a, rkaccel_buffer_size(ops->a.buffer));
	ops[0].b = second.weights;
	ops[1] = ops[0];
	ops[1].b = first.weights;
	ops[1].flags = RKACCEL_MATMUL_BARRIER;

	if (info.features & RKACCEL_FEATURE_WIDE_C_PITCH &&
	    info.features & RKACCEL_FEATURE_EXTENDED) {
		for (size_t count = 1; count <= ARRAY_SIZE(ops); count++) {
			ASSERT_CALL(rkaccel_matmul_submit(self->queue, ops, count));
			ASSERT_CALL(rkaccel_buffer_wait(ops->c.buffer));
			EXPECT_TRUE(layer_check(count == 1 ? &second : &first,
						rkaccel_buffer_data(ops->c.buffer)));
		}
	} else {
		EXPECT_EQ(-EOPNOTSUPP, rkaccel_matmul_submit(self->queue, ops, 1));
	}
	rkaccel_buffer_destroy(ops->a.buffer);
	rkaccel_buffer_destroy(ops->c.buffer);
	layer_destroy(&first);
	layer_destroy(&second);
}

int main(int argc, char **argv)
{
	setenv("RKACCEL_WINDOW_MIB", WINDOW_MIB, 1);
	return test_harness_run(argc, argv);
}
