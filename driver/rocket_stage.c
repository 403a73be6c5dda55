// SPDX-License-Identifier: GPL-2.0-only

#include <linux/slab.h>

#include "program/product.h"
#include "rocket_batch.h"
#include "rocket_client.h"
#include "rocket_npu.h"
#include "rocket_params.h"
#include "rocket_queue.h"
#include "rocket_stage.h"
#include "rocket_user.h"

/* A run of equal products stays on one core if the stage has this many such for each core. */
#define WHOLE_RUNS_PER_CORE	2

struct rocket_op {
	struct rocket_product_plan plan;
	struct rocket_product_addresses addresses;
	/* Identifies the buffer that holds B. */
	const struct rocket_mapping *weights;
	u64 cycles;
	bool chainable;
};

struct rocket_tile {
	const struct rocket_op *op;
	u32 index;
};

/* What one core gets of a stage. */
struct rocket_share {
	struct rocket_core *core;
	u64 cycles;
	/* Of the job that is being filled. */
	u64 job_cycles;
	u32 tile_count;
	struct rocket_tile tiles[ROCKET_MAX_CHAIN_TASKS];
};

struct rocket_stage {
	struct rocket_batch *batch;
	/* Read once, since they can change. */
	u32 chain_tasks;
	bool chain_integer;
	bool split_cores;
	u64 quantum;
	struct rocket_tile_encoder encoder;

	u32 share_count;
	struct rocket_share shares[DRM_ROCKET_MAX_CORES];

	u32 op_count;
	struct rocket_op ops[];
};

/* An empty stage with room for @products. Returns NULL without memory. */
struct rocket_stage *rocket_stage_create(struct rocket_batch *batch, u32 products)
{
	unsigned long hz = rocket_clock_working_hz(batch->queue->client->npu);
	struct rocket_stage *stage = kvmalloc(struct_size(stage, ops, products), GFP_KERNEL);

	if (!stage)
		return NULL;

	stage->batch = batch;
	stage->chain_tasks = READ_ONCE(rocket_params.chain_tasks);
	stage->chain_integer = READ_ONCE(rocket_params.chain_integer);
	stage->split_cores = READ_ONCE(rocket_params.split_cores);
	stage->quantum = hz * ROCKET_QUANTUM_US / USEC_PER_SEC;
	stage->encoder = (struct rocket_tile_encoder){};
	stage->op_count = 0;
	return stage;
}

void rocket_stage_destroy(struct rocket_stage *stage)
{
	kvfree(stage);
}

/* @product has passed rocket_product_check(), and lies within its buffers. @weights holds B. */
void rocket_stage_add(struct rocket_stage *stage, const struct rocket_product *product,
		      const struct rocket_product_addresses *addresses,
		      const struct rocket_mapping *weights)
{
	struct rocket_op *op = &stage->ops[stage->op_count++];

	op->plan.product = *product;
	op->addresses = *addresses;
	op->weights = weights;
	op->cycles = rocket_product_cycles(product);
	op->chainable = rocket_product_input(product->type) == ROCKET_FP16 || stage->chain_integer;
}

/* Boards have hung on chains whose tasks take their weights from different buffers. */
static bool can_chain(const struct rocket_op *first, const struct rocket_op *second)
{
	return first->chainable && second->chainable && first->weights == second->weights &&
	       rocket_product_input(first->plan.product.type) ==
	       rocket_product_input(second->plan.product.type);
}

static void encode_job(struct rocket_stage *stage, struct rocket_job *job,
		       const struct rocket_tile *tiles, u32 address)
{
	u32 chain_limit = stage->chain_tasks;
	struct rocket_kick *kick = NULL;
	u64 *words = job->regcmds;
	u32 previous_count = 0;

	for (u32 i = 0; i < job->tasks; i++) {
		const struct rocket_op *op = tiles[i].op;
		u32 count = rocket_product_encode_next(&stage->encoder, &op->plan, tiles[i].index,
						       &op->addresses, words);

		if (kick && kick->tasks < chain_limit && can_chain(tiles[i - 1].op, op)) {
			rocket_link_task(words - ROCKET_TASK_MAX_WORDS, previous_count, address,
					 count);
			kick->tasks++;
		} else {
			kick = &job->kicks[job->kick_count++];
			*kick = (struct rocket_kick){ address, count, 1, DRM_ROCKET_DONE_DPU };
		}

		previous_count = count;
		words += ROCKET_TASK_MAX_WORDS;
		address += ROCKET_TASK_MAX_BYTES;
	}

	/* Another CPU may start the job: the words must have left this one's write buffer. */
	dma_wmb();
}

static int end_job(struct rocket_stage *stage, struct rocket_share *share)
{
	struct rocket_batch *batch = stage->batch;
	struct rocket_job *job;
	void *regcmds;
	u32 address;

	if (!share->tile_count)
		return 0;

	job = rocket_batch_add_job(batch, share->core, share->tile_count);
	if (IS_ERR(job))
		return PTR_ERR(job);

	regcmds = rocket_pool_alloc(&batch->queue->client->pool, job->tasks, &address);
	if (IS_ERR(regcmds))
		return PTR_ERR(regcmds);

	job->regcmds = regcmds;
	encode_job(stage, job, share->tiles, address);
	share->tile_count = 0;
	share->job_cycles = 0;
	return 0;
}

static int add_tile(struct rocket_stage *stage, struct rocket_share *share,
		    const struct rocket_op *op, u32 index)
{
	u64 cycles = rocket_product_tile_cycles(&op->plan, index);

	if (share->tile_count == ARRAY_SIZE(share->tiles) ||
	    share->job_cycles + cycles > stage->quantum) {
		int ret = end_job(stage, share);

		if (ret)
			return ret;
	}

	share->tiles[share->tile_count++] = (struct rocket_tile){ op, index };
	share->job_cycles += cycles;
	share->cycles += cycles;
	return 0;
}

static struct rocket_share *lightest_share(struct rocket_stage *stage)
{
	struct rocket_share *lightest = stage->shares;

	for (u32 i = 1; i < stage->share_count; i++)
		if (stage->shares[i].cycles < lightest->cycles)
			lightest = &stage->shares[i];

	return lightest;
}

/* @run is the first of its plan's copies. */
static int deal_tiles(struct rocket_stage *stage, const struct rocket_op *run)
{
	const struct rocket_product_plan *plan = &run->plan;
	u32 tile = 0;
	int ret = 0;

	for (u32 part = 1; part <= plan->cores; part++) {
		u32 end = rocket_share_start(plan->tiles * plan->copies, plan->cores, part);
		struct rocket_share *share = lightest_share(stage);

		for (; !ret && tile < end; tile++)
			ret = add_tile(stage, share, &run[tile / plan->tiles], tile % plan->tiles);
	}

	return ret;
}

/* The queue's cores, least loaded first. */
static int init_shares(struct rocket_stage *stage)
{
	struct rocket_core *core;
	u32 taken = 0;

	stage->share_count = 0;
	while ((core = rocket_queue_pick_core(stage->batch->queue, taken))) {
		struct rocket_share *share = &stage->shares[stage->share_count++];

		share->core = core;
		share->cycles = 0;
		share->job_cycles = 0;
		share->tile_count = 0;
		taken |= BIT(core->index);
	}

	return taken ? 0 : rocket_refuse(-ENODEV, "no core of the queue is in service");
}

static bool same_shape(const struct rocket_product *first, const struct rocket_product *second)
{
	return first->type == second->type && first->m == second->m && first->k == second->k &&
	       first->n == second->n;
}

/* Plans product @first and those of its shape that follow it; returns how many they are. */
static u32 plan_run(struct rocket_stage *stage, u32 first, u64 stage_cycles)
{
	struct rocket_op *run = &stage->ops[first];
	const struct rocket_product product = run->plan.product;
	u32 copies = 1, cores = 1;

	if (stage->split_cores) {
		while (first + copies < stage->op_count &&
		       same_shape(&product, &run[copies].plan.product))
			copies++;
		if (run->cycles * copies * WHOLE_RUNS_PER_CORE * stage->share_count > stage_cycles)
			cores = stage->share_count;
	}

	rocket_product_plan_run(&run->plan, &product, copies, cores, stage->quantum);
	for (u32 i = 1; i < copies; i++) {
		run[i].plan.row_tiles = run->plan.row_tiles;
		run[i].plan.column_tiles = run->plan.column_tiles;
		run[i].plan.tiles = run->plan.tiles;
	}

	return copies;
}

static int plan_stage(struct rocket_stage *stage)
{
	u64 cycles = 0, tasks = stage->batch->tasks;

	for (u32 i = 0; i < stage->op_count; i++)
		cycles += stage->ops[i].cycles;

	for (u32 i = 0, copies; i < stage->op_count; i += copies) {
		copies = plan_run(stage, i, cycles);
		tasks += (u64)stage->ops[i].plan.tiles * copies;
	}

	return tasks > ROCKET_MAX_TASKS ? rocket_refuse(-E2BIG, "%llu tasks needed", tasks) : 0;
}

/* Gives the batch's latest work the jobs for the products, and leaves the stage empty. */
int rocket_stage_end(struct rocket_stage *stage)
{
	int ret = init_shares(stage) ?: plan_stage(stage);

	for (u32 i = 0; !ret && i < stage->op_count; i += stage->ops[i].plan.copies)
		ret = deal_tiles(stage, &stage->ops[i]);
	for (u32 i = 0; !ret && i < stage->share_count; i++)
		ret = end_job(stage, &stage->shares[i]);

	stage->op_count = 0;
	return ret;
}
