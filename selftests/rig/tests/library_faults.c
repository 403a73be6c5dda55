// SPDX-License-Identifier: GPL-2.0-only
/* What the library makes of a failed job. */
#include "client.h"
#include "layer.h"
#include "model.h"

LIBRARY_FIXTURE(windows)

/* B lies in two windows, so each half of C has a submit of its own. */
TEST_F(windows, a_failed_part_of_c_stops_the_products_behind_it)
{
	struct layer layer = { .type = RKACCEL_I8, .m = 4, .k = 2048, .n = 1536 };
	struct rkaccel_matmul_op ops[2] = { { .m = layer.m, .c_type = RKACCEL_I32 } };
	size_t c_size = sizeof(int32_t) * layer.m * layer.n;
	int32_t *behind;

	ASSERT_CALL(layer_create(&layer, self->device));
	ASSERT_CALL(rkaccel_buffer_create(self->device, (size_t)layer.m * layer.k, &ops->a.buffer));
	memcpy(rkaccel_buffer_data(ops->a.buffer), layer.a, rkaccel_buffer_size(ops->a.buffer));
	ops[0].b = layer.weights;
	ops[1] = ops[0];
	ops[1].flags = RKACCEL_MATMUL_BARRIER;
	ASSERT_CALL(rkaccel_buffer_create(self->device, c_size, &ops[0].c.buffer));
	ASSERT_CALL(rkaccel_buffer_create(self->device, c_size, &ops[1].c.buffer));

	ASSERT_EQ(0, rig_configure("fault=dma-read-error"));
	EXPECT_EQ(-EIO, rkaccel_matmul_submit(self->queue, ops, ARRAY_SIZE(ops)));
	rkaccel_buffer_wait(ops[0].c.buffer);
	rkaccel_buffer_wait(ops[1].c.buffer);
	behind = rkaccel_buffer_data(ops[1].c.buffer);
	for (size_t i = 0; i < c_size / sizeof(*behind); i++) {
		ASSERT_EQ(0, behind[i]);
	}

	ASSERT_CALL(rkaccel_matmul_submit(self->queue, ops, ARRAY_SIZE(ops)));
	ASSERT_CALL(rkaccel_buffer_wait(ops[1].c.buffer));
	EXPECT_TRUE(layer_check(&layer, behind));
}

int main(int argc, char **argv)
{
	setenv("RKACCEL_WINDOW_MIB", "2", 1);
	return test_harness_run(argc, argv);
}
