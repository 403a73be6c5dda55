// SPDX-License-Identifier: GPL-2.0-only

#include "rocket_client.h"
#include "rocket_compat.h"
#include "rocket_npu.h"
#include "rocket_power.h"
#include "rocket_queue.h"
#include "rocket_work.h"

static_assert(offsetof(struct rocket_job, done) == 0);

static const struct {
	const char *name;
	int error;
} reasons[] = {
	[DRM_ROCKET_REASON_NONE] = { "none", 0 },
	[DRM_ROCKET_REASON_STALL] = { "stall", -ETIME },
	[DRM_ROCKET_REASON_TOO_LONG] = { "too_long", -ETIME },
	[DRM_ROCKET_REASON_MMU_FAULT] = { "mmu_fault", -EFAULT },
	[DRM_ROCKET_REASON_DMA_ERROR] = { "dma_error", -EIO },
	[DRM_ROCKET_REASON_DEPENDENCY] = { "dependency", -ECANCELED },
	[DRM_ROCKET_REASON_CANCELLED] = { "cancelled", -ECANCELED },
	[DRM_ROCKET_REASON_CORE_LOST] = { "core_lost", -ENODEV },
};

int rocket_reason_errno(enum drm_rocket_reason reason)
{
	return reasons[reason].error;
}

const char *rocket_reason_name(enum drm_rocket_reason reason)
{
	return reasons[reason].name;
}

/* Takes all that the job will need, so that nothing can fail later. The caller adds the kicks. */
struct rocket_job *rocket_job_create(struct rocket_work *work, struct rocket_core *core, u32 tasks)
{
	struct rocket_queue *queue = work->queue;
	struct rocket_client *client = queue->client;
	struct rocket_job *job;
	int ret;

	ret = rocket_client_charge(client, tasks);
	if (ret)
		return ERR_PTR(ret);

	ret = -ENOMEM;
	job = kzalloc_obj(*job, GFP_KERNEL_ACCOUNT);
	if (!job)
		goto err_uncharge;

	job->kicks = kvmalloc_objs(*job->kicks, tasks, GFP_KERNEL_ACCOUNT);
	if (!job->kicks)
		goto err_free;

	ret = drm_sched_job_init(&job->base, &queue->lanes[core->index].entity, 1, NULL,
				 client->id);
	if (ret)
		goto err_free;

	ret = rocket_power_get(core);
	if (ret)
		goto err_cleanup;

	job->core = core;
	job->tasks = tasks;
	job->client = client;
	job->id = atomic64_inc_return(&core->npu->last_job_id);
	rocket_work_add_job(work, job);
	return job;

err_cleanup:
	drm_sched_job_cleanup(&job->base);
err_free:
	kvfree(job->kicks);
	kfree(job);
err_uncharge:
	rocket_client_uncharge(client, tasks);
	return ERR_PTR(ret);
}

static const char *job_fence_name(struct dma_fence *fence)
{
	return "rocket-core";
}

static const struct dma_fence_ops job_fence_ops = {
	.get_driver_name = job_fence_name,
	.get_timeline_name = job_fence_name,
};

/* Returns a reference for the scheduler. Called as the job starts, which orders the numbers. */
struct dma_fence *rocket_job_arm_fence(struct rocket_job *job)
{
	struct rocket_core *core = job->core;

	spin_lock_init(&job->done_lock);
	dma_fence_init(&job->done, &job_fence_ops, &job->done_lock, core->fence_context,
		       ++core->fence_seqno);
	job->started = true;

	return dma_fence_get(&job->done);
}

/* Before any fence signals, so that whoever has waited finds room for the next job. */
static void release_resources(struct rocket_job *job)
{
	struct rocket_client *client = job->client;

	if (job->regcmds)
		rocket_pool_free(&client->pool, job->regcmds, job->tasks);
	rocket_client_uncharge(client, job->tasks);
	rocket_power_put(job->core);
}

/* Any context. @failure is NULL for success. A job that had started may be freed at once. */
void rocket_job_end(struct rocket_job *job, const struct rocket_failure *failure)
{
	enum drm_rocket_reason reason = failure ? failure->reason : DRM_ROCKET_REASON_NONE;

	rocket_event_done(job, failure);
	if (failure)
		rocket_queue_record_failure(job->work->queue, job->core->index, failure);
	release_resources(job);

	/* First, so that the work's successor is on its way before the scheduler picks again. */
	rocket_work_job_ended(job->work, rocket_reason_errno(reason));
	if (job->started)
		dma_fence_signal(&job->done);
}

void rocket_job_free(struct rocket_job *job)
{
	drm_sched_job_cleanup(&job->base);
	rocket_work_put(job->work);
	kvfree(job->kicks);

	if (job->started)
		dma_fence_put(&job->done);
	else
		kfree(job);
}

void rocket_job_summarise(const struct rocket_job *job, struct rocket_job_summary *summary)
{
	summary->client = job->client->id;
	summary->id = job->id;
	summary->tasks = job->tasks;
	summary->regcmd = job->kicks[0].regcmd;
	summary->words = job->kicks[0].words;
	summary->owner = job->client->owner;
}

/* For a job of a refused batch. */
void rocket_job_discard(struct rocket_job *job)
{
	release_resources(job);
	rocket_job_free(job);
}
