// SPDX-License-Identifier: GPL-2.0-only
/*
 * The products between two barriers are a stage, and one work. Their tiles are dealt to the cores,
 * and each core's tiles are cut into jobs of one quantum, so that other clients get their turn.
 */

#include <drm/drm_file.h>

#include "program/product.h"
#include "rocket_batch.h"
#include "rocket_client.h"
#include "rocket_compat.h"
#include "rocket_gem.h"
#include "rocket_mapping.h"
#include "rocket_matmul.h"
#include "rocket_npu.h"
#include "rocket_params.h"
#include "rocket_queue.h"
#include "rocket_user.h"
#include "rocket_work.h"

#define MATRIX_ALIGN	16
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

/* The buffer that held A, B or C of the last product. The stage's work has it already. */
struct rocket_operand {
	u32 handle;
	struct rocket_mapping *mapping;
};

struct rocket_matmul {
	struct rocket_batch batch;
	/* Read once, since they can change. */
	struct rocket_params params;
	u64 quantum;
	struct rocket_tile_encoder encoder;

	u32 share_count;
	struct rocket_share shares[DRM_ROCKET_MAX_CORES];

	/* The stage that is being read. */
	struct rocket_operand a, b, c;
	u32 op_count;
	struct rocket_op ops[];
};

static int use_buffer(struct rocket_batch *batch, struct rocket_operand *operand, u32 handle,
		      bool writes)
{
	if (operand->mapping && operand->handle == handle)
		return 0;

	operand->handle = handle;
	operand->mapping = rocket_mapping_lookup(batch->file, handle);

	return PTR_ERR_OR_ZERO(operand->mapping) ?:
	       rocket_work_add_use(batch->work, operand->mapping, writes);
}

static int add_matrix(struct rocket_matmul *matmul, struct rocket_operand *operand,
		      const struct drm_rocket_matrix *matrix, u64 extent, u32 *address)
{
	int ret = use_buffer(&matmul->batch, operand, matrix->handle, operand == &matmul->c);

	if (ret)
		return ret;
	if (!IS_ALIGNED(matrix->offset, MATRIX_ALIGN) ||
	    size_add(matrix->offset, extent) > operand->mapping->bo->shmem.base.size)
		return rocket_refuse(-EINVAL, "a matrix is unaligned or outside buffer %u",
				     matrix->handle);

	*address = rocket_region_address(&operand->mapping->region) + matrix->offset;
	return 0;
}

static bool overlap(u64 first, u64 first_size, u64 second, u64 second_size)
{
	return first < second + second_size && second < first + first_size;
}

static int add_op(struct rocket_matmul *matmul, const struct drm_rocket_matmul_op *args)
{
	const struct rocket_product product = {
		.type = args->type,
		.m = args->m, .k = args->k, .n = args->n,
		.a_pitch = args->a.pitch,
		.c_pitch = args->c.pitch,
		.requant = { .scale = args->scale, .shift = args->shift, .offset = args->offset },
		.column_tiles = matmul->params.column_tiles,
		.wide_a_pitch = matmul->params.wide_a_pitch,
	};
	struct rocket_op *op = &matmul->ops[matmul->op_count];
	struct rocket_product_addresses *at = &op->addresses;
	struct rocket_product_extents extents;
	int ret;

	if ((args->flags & ~DRM_ROCKET_MATMUL_BARRIER) || args->b.pitch)
		return rocket_refuse(-EINVAL, "unknown flags, or a pitch for B");

	ret = rocket_product_check(&product, &extents);
	if (ret)
		return rocket_refuse(ret, "type %u, %ux%ux%u with pitches %u and %u", args->type,
				     args->m, args->k, args->n, args->a.pitch, args->c.pitch);

	ret = add_matrix(matmul, &matmul->b, &args->b, extents.b, &at->b) ?:
	      add_matrix(matmul, &matmul->a, &args->a, extents.a, &at->a) ?:
	      add_matrix(matmul, &matmul->c, &args->c, extents.c, &at->c);
	if (ret)
		return ret;
	if (overlap(at->c, extents.c, at->a, extents.a) ||
	    overlap(at->c, extents.c, at->b, extents.b))
		return rocket_refuse(-EINVAL, "C overlaps A or B");

	op->weights = matmul->b.mapping;
	op->plan.product = product;
	op->cycles = rocket_product_cycles(&product);
	op->chainable = rocket_product_input(product.type) == ROCKET_FP16 ||
			matmul->params.chain_integer;
	matmul->op_count++;
	return 0;
}

/* Boards have hung on chains whose tasks take their weights from different buffers. */
static bool can_chain(const struct rocket_op *first, const struct rocket_op *second)
{
	return first->chainable && second->chainable && first->weights == second->weights &&
	       rocket_product_input(first->plan.product.type) ==
	       rocket_product_input(second->plan.product.type);
}

static void encode_job(struct rocket_matmul *matmul, struct rocket_job *job,
		       const struct rocket_tile *tiles, u32 address)
{
	u32 chain_limit = matmul->params.chain_tasks;
	struct rocket_kick *kick = NULL;
	u64 *words = job->regcmds;
	u32 previous_count = 0;

	for (u32 i = 0; i < job->tasks; i++) {
		const struct rocket_op *op = tiles[i].op;
		u32 count = rocket_product_encode_next(&matmul->encoder, &op->plan, tiles[i].index,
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

static int end_job(struct rocket_matmul *matmul, struct rocket_share *share)
{
	struct rocket_batch *batch = &matmul->batch;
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
	encode_job(matmul, job, share->tiles, address);
	share->tile_count = 0;
	share->job_cycles = 0;
	return 0;
}

static int add_tile(struct rocket_matmul *matmul, struct rocket_share *share,
		    const struct rocket_op *op, u32 index)
{
	u64 cycles = rocket_product_tile_cycles(&op->plan, index);

	if (share->tile_count == ARRAY_SIZE(share->tiles) ||
	    share->job_cycles + cycles > matmul->quantum) {
		int ret = end_job(matmul, share);

		if (ret)
			return ret;
	}

	share->tiles[share->tile_count++] = (struct rocket_tile){ op, index };
	share->job_cycles += cycles;
	share->cycles += cycles;
	return 0;
}

static struct rocket_share *lightest_share(struct rocket_matmul *matmul)
{
	struct rocket_share *lightest = matmul->shares;

	for (u32 i = 1; i < matmul->share_count; i++)
		if (matmul->shares[i].cycles < lightest->cycles)
			lightest = &matmul->shares[i];

	return lightest;
}

/* @run is the first of its plan's copies. */
static int deal_tiles(struct rocket_matmul *matmul, const struct rocket_op *run)
{
	const struct rocket_product_plan *plan = &run->plan;
	u32 tile = 0;
	int ret = 0;

	for (u32 part = 1; part <= plan->cores; part++) {
		u32 end = rocket_share_start(plan->tiles * plan->copies, plan->cores, part);
		struct rocket_share *share = lightest_share(matmul);

		for (; !ret && tile < end; tile++)
			ret = add_tile(matmul, share, &run[tile / plan->tiles], tile % plan->tiles);
	}

	return ret;
}

/* The queue's cores, least loaded first. */
static int init_shares(struct rocket_matmul *matmul)
{
	struct rocket_core *core;
	u32 taken = 0;

	matmul->share_count = 0;
	while ((core = rocket_queue_pick_core(matmul->batch.queue, taken))) {
		struct rocket_share *share = &matmul->shares[matmul->share_count++];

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
static u32 plan_run(struct rocket_matmul *matmul, u32 first, u64 stage_cycles)
{
	struct rocket_op *run = &matmul->ops[first];
	const struct rocket_product product = run->plan.product;
	u32 copies = 1, cores = 1;

	if (matmul->params.split_cores) {
		while (first + copies < matmul->op_count &&
		       same_shape(&product, &run[copies].plan.product))
			copies++;
		if (run->cycles * copies * WHOLE_RUNS_PER_CORE * matmul->share_count > stage_cycles)
			cores = matmul->share_count;
	}

	rocket_product_plan_run(&run->plan, &product, copies, cores, matmul->quantum);
	for (u32 i = 1; i < copies; i++) {
		run[i].plan.row_tiles = run->plan.row_tiles;
		run[i].plan.column_tiles = run->plan.column_tiles;
		run[i].plan.tiles = run->plan.tiles;
	}

	return copies;
}

static int plan_stage(struct rocket_matmul *matmul)
{
	u64 cycles = 0, tasks = matmul->batch.tasks;

	for (u32 i = 0; i < matmul->op_count; i++)
		cycles += matmul->ops[i].cycles;

	for (u32 i = 0, copies; i < matmul->op_count; i += copies) {
		copies = plan_run(matmul, i, cycles);
		tasks += (u64)matmul->ops[i].plan.tiles * copies;
	}

	return tasks > ROCKET_MAX_TASKS ? rocket_refuse(-E2BIG, "%llu tasks needed", tasks) : 0;
}

static int end_stage(struct rocket_matmul *matmul)
{
	int ret = init_shares(matmul) ?: plan_stage(matmul);

	for (u32 i = 0; !ret && i < matmul->op_count; i += matmul->ops[i].plan.copies)
		ret = deal_tiles(matmul, &matmul->ops[i]);
	for (u32 i = 0; !ret && i < matmul->share_count; i++)
		ret = end_job(matmul, &matmul->shares[i]);

	return ret;
}

static int begin_stage(struct rocket_matmul *matmul)
{
	matmul->a.mapping = NULL;
	matmul->b.mapping = NULL;
	matmul->c.mapping = NULL;
	matmul->op_count = 0;

	return rocket_batch_add_work(&matmul->batch);
}

static int add_barrier(struct rocket_matmul *matmul)
{
	struct rocket_batch *batch = &matmul->batch;
	struct rocket_work *before = batch->work;

	return end_stage(matmul) ?: begin_stage(matmul) ?:
	       rocket_work_add_dependency(batch->work, &before->fence.base, true);
}

static int build_batch(struct rocket_matmul *matmul, const struct drm_rocket_matmul *args)
{
	struct rocket_batch *batch = &matmul->batch;
	int ret = begin_stage(matmul);
	struct rocket_work *first = batch->work;

	for (u32 i = 0; !ret && i < args->ops.count; i++) {
		struct drm_rocket_matmul_op op;

		ret = rocket_array_read(&args->ops, i, &op, sizeof(op));
		if (!ret && i && (op.flags & DRM_ROCKET_MATMUL_BARRIER))
			ret = add_barrier(matmul);
		ret = ret ?: add_op(matmul, &op);
	}

	return ret ?: rocket_signals_read(&batch->signals, batch->file, &args->syncs, first,
					  batch->work) ?: end_stage(matmul);
}

int rocket_ioctl_matmul(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct rocket_client *client = file->driver_priv;
	struct drm_rocket_matmul *args = data;
	struct rocket_matmul *matmul;
	struct rocket_queue *queue;
	int ret;

	if (args->flags || !args->ops.count)
		return rocket_refuse(-EINVAL, "unknown flags, or no product");
	if (args->ops.count > ROCKET_MAX_OPS)
		return rocket_refuse(-E2BIG, "too many products");

	queue = rocket_queue_lookup(client, args->queue);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	matmul = kvmalloc(struct_size(matmul, ops, args->ops.count), GFP_KERNEL);
	if (!matmul) {
		rocket_queue_put(queue);
		return -ENOMEM;
	}

	/* Any mix of old and new parameters is valid. */
	matmul->params = data_race(rocket_params);
	matmul->quantum = rocket_clock_working_hz(client->npu) * ROCKET_QUANTUM_US / USEC_PER_SEC;
	matmul->encoder = (struct rocket_tile_encoder){};
	rocket_batch_init(&matmul->batch, file, queue);
	ret = rocket_batch_finish(&matmul->batch, build_batch(matmul, args));

	kvfree(matmul);
	return ret;
}
