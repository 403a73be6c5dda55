// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each isolation level keeps from the next client of a core, and what it does not. Something
 * leaks if that client's answer changes with the job of the client before.
 */
#include "faults.h"
#include "program/registers.h"
#include "regcmd.h"

/* B is larger than that of the driver's own job, which overwrites the start of it. */
#define SHAPE			((struct shape){ DRM_ROCKET_MATMUL_I8_I8, 8, 128, 64 })
#define TARGET_CNA		0x0201ULL
#define REGISTER_GROUPS		2

FIXTURE(level) {
	int first, second;
	uint32_t first_queue, second_queue;
};

FIXTURE_VARIANT(level) {
	const char *name;
	bool clears_pointers, resets;
};

FIXTURE_VARIANT_ADD(level, none) { "none", false, false };
FIXTURE_VARIANT_ADD(level, pointers) { "pointers", true, false };
FIXTURE_VARIANT_ADD(level, reset) { "reset", true, true };

/* A core that powers down forgets everything. */
FIXTURE_SETUP(level)
{
	restore_board();
	OPEN_OUR_DRIVER(self->first);
	OPEN_OUR_DRIVER(self->second);
	self->first_queue = queue_create(self->first, 1);
	self->second_queue = queue_create(self->second, 1);
	ASSERT_TRUE(cores_fall_asleep());
	ASSERT_TRUE(file_write(core_directory(0), "power/control", "on"));
	ASSERT_TRUE(file_write(PARAMETERS, "isolation", variant->name));
}

FIXTURE_TEARDOWN(level)
{
	EXPECT_TRUE(file_write(core_directory(0), "power/control", "auto"));
	EXPECT_TRUE(cores_fall_asleep());
	model_set("reset_wipes_cbuf=0");
	restore_board();
	/* This also spares the next test the driver's own job that follows a reset. */
	EXPECT_TRUE(cores_are_well(ALL_CORES));
}

static struct job *job_with_offset(int fd, int8_t offset)
{
	struct product product = product_create(fd, SHAPE, 0);

	product.op.offset = offset;
	return job_create_from(product, 1, 0);
}

/* Each of the first client's jobs has weights and an output offset of its own. */
static bool leaks_to(const struct job *second, FIXTURE_DATA(level) *self)
{
	const struct bo *c = &second->product.c;
	void *earlier = zalloc(1, c->size);
	bool differs;

	for (int8_t secret = 1; secret <= 2; secret++) {
		struct job *first = job_with_offset(self->first, secret);

		for (int group = 0; group < REGISTER_GROUPS; group++)
			REQUIRE(!outcome(job_start(first, self->first_queue)));
		memcpy(earlier, c->map, c->size);
		REQUIRE(!job_exec(second, self->second_queue) && !bo_wait(c));
	}
	differs = memcmp(earlier, c->map, c->size) != 0;
	free(earlier);
	return differs;
}

TEST_F(level, a_complete_job_sees_nothing)
{
	EXPECT_FALSE(leaks_to(job_with_offset(self->second, 0), self));
}

TEST_F(level, registers_leak_unless_reset)
{
	struct job *job = job_with_offset(self->second, 0);

	regcmd_edit(job, 0, ROCKET_DPU_OUT_CVT_OFFSET, 0, 0);
	model_set("waive=unwritten-register");
	EXPECT_EQ(!variant->resets, leaks_to(job, self));
}

TEST_F(level, weights_leak_unless_a_reset_wipes_them)
{
	struct job *job = job_with_offset(self->second, 0);

	regcmd_reuse_weights(job, 0);
	model_set("waive=stale-reuse");
	EXPECT_TRUE(leaks_to(job, self));
	model_set("reset_wipes_cbuf=1");
	EXPECT_EQ(!variant->resets, leaks_to(job, self));
}

/* The first client leaves the CNA writing one register group and running the other. */
TEST_F(level, a_stray_pointer_stalls_the_next_client_unless_cleared)
{
	const uint64_t mode = ROCKET_S_POINTER_PP_EN | ROCKET_S_POINTER_PP_MODE;
	struct job *first = job_create(self->first), *second = job_create(self->second);

	/* The first word is spare: the program writes its register again later. */
	*(uint64_t *)first->regcmd.map = TARGET_CNA << ROCKET_WORD_TARGET_SHIFT |
					 mode << ROCKET_WORD_VALUE_SHIFT |
					 (ROCKET_CNA + ROCKET_S_POINTER);
	bo_flush(&first->regcmd);
	model_set("waive=ping-pong");
	ASSERT_TRUE(job_passes(first, self->first_queue));
	EXPECT_EQ(variant->clears_pointers ? 0 : -ETIME,
		  outcome(job_start(second, self->second_queue)));
	EXPECT_EQ(0, outcome(job_start(second, self->second_queue)));
}

/* One guess at the "next job hangs" of allbilly/rk3588, whose real cause is unknown. */
TEST_F(level, a_job_lost_after_weight_reuse_is_reported_or_is_the_drivers_own)
{
	struct job *first = job_create(self->first), *second = job_create(self->second);

	model_set("fault=lose-job,when=after-weight-reuse,count=always");
	ASSERT_TRUE(job_passes(first, self->first_queue));
	regcmd_reuse_weights(first, 0);
	ASSERT_TRUE(job_passes(first, self->first_queue));

	ASSERT_EQ(0, job_exec(second, self->second_queue));
	EXPECT_EQ(variant->resets ? 0 : -ETIME, bo_wait(&second->product.c));
	EXPECT_TRUE((variant->resets ? product_is_right : product_is_untouched)(&second->product));
	EXPECT_EQ(1, counter("faults_injected"));
	EXPECT_TRUE(job_passes(second, self->second_queue));
}

/* Another guess, against which no level helps. */
TEST_F(level, a_job_lost_after_a_change_of_address_space_is_reported)
{
	struct job *first = job_create(self->first), *second = job_create(self->second);

	ASSERT_TRUE(job_passes(first, self->first_queue));
	model_set("fault=lose-job,when=after-attach,skip=%d", variant->resets);
	EXPECT_EQ(-ETIME, outcome(job_start(second, self->second_queue)));
	EXPECT_EQ(0, outcome(job_start(second, self->second_queue)));
}

TEST_F(level, costs_a_reset_only_when_the_client_changes)
{
	struct job *first = job_create(self->first), *second = job_create(self->second);

	ASSERT_TRUE(job_passes(first, self->first_queue));
	clear_counters();
	set_parameter("retry_after_reset", 1);
	model_set("fault=lose-job,when=after-reset,count=always");
	EXPECT_TRUE(job_passes(first, queue_create(self->first, 1)));
	EXPECT_EQ(0, counter("resets"));
	EXPECT_TRUE(job_passes(second, self->second_queue));
	EXPECT_TRUE(job_passes(first, self->first_queue));
	EXPECT_EQ(variant->resets ? 2 : 0, counter("resets"));
}

TEST_F(level, a_core_is_reset_before_it_sleeps_only_at_reset)
{
	ASSERT_TRUE(known_answer_passes(self->first, queue_create(self->first, 2)));
	clear_counters();
	sleep_ms(STALL_MS);
	EXPECT_EQ(variant->resets, counter_of("resets", 1));
}

TEST_F(level, no_client_gets_the_first_job_after_that_reset)
{
	uint32_t queue = queue_create(self->first, 2);

	ASSERT_TRUE(known_answer_passes(self->first, queue));
	sleep_ms(STALL_MS);
	ASSERT_TRUE(file_write(PARAMETERS, "isolation", "none"));
	model_set("fault=lose-job,when=after-reset");
	EXPECT_TRUE(known_answer_passes(self->first, queue));
	EXPECT_EQ(variant->resets, counter("faults_injected"));
}

TEST_HARNESS_MAIN
