// SPDX-License-Identifier: GPL-2.0-only

#include <drm/drm_file.h>
#include <linux/capability.h>

#include "rocket_client.h"
#include "rocket_compat.h"
#include "rocket_npu.h"
#include "rocket_params.h"
#include "rocket_queue.h"
#include "rocket_user.h"
#include "rocket_work.h"

static const enum drm_sched_priority priorities[] = {
	[DRM_ROCKET_PRIORITY_NORMAL] = DRM_SCHED_PRIORITY_NORMAL,
	[DRM_ROCKET_PRIORITY_LOW] = DRM_SCHED_PRIORITY_LOW,
	[DRM_ROCKET_PRIORITY_HIGH] = DRM_SCHED_PRIORITY_HIGH,
};

static void fini_lanes(struct rocket_queue *queue, unsigned long mask)
{
	unsigned int i;

	for_each_set_bit(i, &mask, DRM_ROCKET_MAX_CORES)
		drm_sched_entity_fini(&queue->lanes[i].entity);
}

static int init_lanes(struct rocket_queue *queue, enum drm_sched_priority priority)
{
	unsigned long mask = queue->core_mask;
	unsigned int i;

	for_each_set_bit(i, &mask, DRM_ROCKET_MAX_CORES) {
		struct drm_gpu_scheduler *sched = &queue->client->npu->cores[i].sched;
		int ret = drm_sched_entity_init(&queue->lanes[i].entity, priority, &sched, 1, NULL);

		if (ret) {
			fini_lanes(queue, mask & (BIT(i) - 1));
			return ret;
		}
		INIT_LIST_HEAD(&queue->lanes[i].ready);
	}

	return 0;
}

static void release_work(struct work_struct *work)
{
	struct rocket_queue *queue = container_of(work, struct rocket_queue, release);
	struct rocket_client *client = queue->client;
	struct rocket_npu *npu = client->npu;

	fini_lanes(queue, queue->core_mask);
	dma_fence_put(queue->last_fence);

	scoped_guard(mutex, &npu->queues_lock)
		list_del(&queue->npu_link);
	wake_up(&npu->queue_released);

	kfree(queue);
	rocket_client_put(client);
}

struct rocket_queue *rocket_queue_create(struct rocket_client *client, u32 core_mask,
					 enum drm_sched_priority priority, bool ordered)
{
	struct rocket_queue *queue = kzalloc_obj(*queue, GFP_KERNEL_ACCOUNT);
	int ret;

	if (!queue)
		return ERR_PTR(-ENOMEM);

	queue->client = client;
	queue->core_mask = core_mask;
	queue->ordered = ordered;
	ret = init_lanes(queue, priority);
	if (ret) {
		kfree(queue);
		return ERR_PTR(ret);
	}

	kref_init(&queue->ref);
	INIT_WORK(&queue->release, release_work);
	mutex_init(&queue->submit_lock);
	mutex_init(&queue->lock);
	spin_lock_init(&queue->status_lock);
	INIT_LIST_HEAD(&queue->waiting);

	rocket_client_get(client);
	scoped_guard(mutex, &client->npu->queues_lock)
		list_add_tail(&queue->npu_link, &client->npu->queues);

	return queue;
}

/* The last reference is often a job's, dropped on the very scheduler that the release waits for. */
static void schedule_release(struct kref *ref)
{
	struct rocket_queue *queue = container_of(ref, struct rocket_queue, ref);

	queue_work(queue->client->npu->release_wq, &queue->release);
}

void rocket_queue_put(struct rocket_queue *queue)
{
	kref_put(&queue->ref, schedule_release);
}

/* Finds a queue that QUEUE_CREATE made, and takes a reference. */
struct rocket_queue *rocket_queue_lookup(struct rocket_client *client, u32 id)
{
	struct rocket_queue *queue;

	xa_lock(&client->queues);
	queue = xa_load(&client->queues, id);
	if (queue)
		rocket_queue_get(queue);
	xa_unlock(&client->queues);

	return queue ?: ERR_PTR(rocket_refuse(-ENOENT, "no queue %u", id));
}

/* Jobs that have not started will fail. This waits for nothing. */
void rocket_queue_cancel(struct rocket_queue *queue)
{
	struct rocket_work *work;

	guard(mutex)(&queue->lock);

	if (queue->cancelled)
		return;

	WRITE_ONCE(queue->cancelled, true);
	list_for_each_entry(work, &queue->waiting, waiting_link)
		rocket_work_stop_waiting(work);
}

void rocket_queue_drain_all(struct rocket_npu *npu)
{
	struct rocket_queue *queue;

	scoped_guard(mutex, &npu->queues_lock)
		list_for_each_entry(queue, &npu->queues, npu_link)
			rocket_queue_cancel(queue);

	wait_event(npu->queue_released, list_empty_careful(&npu->queues));
}

/* Fewer jobs first. Among equals, spare an MMU switch: this client's, or else another's. */
static unsigned int placement_cost(struct rocket_core *core, struct rocket_vm *vm)
{
	enum { ATTACHED, VACANT, OCCUPIED, PER_JOB };
	struct rocket_vm *attached = READ_ONCE(core->vm);
	unsigned int cost = READ_ONCE(core->users) * PER_JOB;

	if (attached == vm)
		return cost + ATTACHED;

	return cost + (attached ? OCCUPIED : VACANT);
}

/* The least loaded of the queue's cores that is not in @excluded, or NULL if none is in service. */
struct rocket_core *rocket_queue_pick_core(struct rocket_queue *queue, u32 excluded)
{
	struct rocket_client *client = queue->client;
	struct rocket_core *cores = client->npu->cores, *best = NULL;
	unsigned long mask = queue->core_mask & ~excluded;
	unsigned int i, lowest = UINT_MAX;

	mask &= rocket_npu_cores_in_service(client->npu);
	for_each_set_bit(i, &mask, DRM_ROCKET_MAX_CORES) {
		unsigned int cost = placement_cost(&cores[i], client->vm);

		if (cost < lowest) {
			lowest = cost;
			best = &cores[i];
		}
	}

	return best;
}

static void feed_entity(struct rocket_queue *queue, struct rocket_lane *lane)
{
	struct rocket_job *job = list_first_entry_or_null(&lane->ready, struct rocket_job, link);

	lockdep_assert_held(&queue->lock);

	lane->entity_has_job = job;
	if (!job)
		return;

	list_del(&job->link);
	drm_sched_job_arm(&job->base);
	drm_sched_entity_push_job(&job->base);
}

static struct rocket_lane *lane_of(struct rocket_job *job)
{
	return &job->work->queue->lanes[job->core->index];
}

void rocket_queue_add_ready(struct rocket_job *job)
{
	struct rocket_lane *lane = lane_of(job);

	lockdep_assert_held(&job->work->queue->lock);

	list_add_tail(&job->link, &lane->ready);
	if (!lane->entity_has_job)
		feed_entity(job->work->queue, lane);
}

/* The scheduler has taken @job from its entity. */
void rocket_queue_job_taken(struct rocket_job *job)
{
	guard(mutex)(&job->work->queue->lock);
	feed_entity(job->work->queue, lane_of(job));
}

/* Any context. */
void rocket_queue_record_failure(struct rocket_queue *queue, unsigned int core,
				 const struct rocket_failure *failure)
{
	struct drm_rocket_queue_status *status = &queue->status;
	unsigned long flags;

	spin_lock_irqsave(&queue->status_lock, flags);
	status->failures++;
	if (failure->reason != DRM_ROCKET_REASON_DEPENDENCY || !queue->status_unread) {
		status->reason = failure->reason;
		status->error = rocket_reason_errno(failure->reason);
		status->core = core;
		status->task = failure->task;
		status->fault_address = failure->address;
		queue->status_unread = true;
	}
	spin_unlock_irqrestore(&queue->status_lock, flags);
}

int rocket_ioctl_queue_create(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct rocket_client *client = file->driver_priv;
	struct drm_rocket_queue_create *args = data;
	struct rocket_queue *queue;
	int ret;

	if (args->flags || args->priority >= ARRAY_SIZE(priorities) ||
	    (args->core_mask & ~ROCKET_ALL_CORES))
		return rocket_refuse(-EINVAL, "unknown flag, priority or core");
	if (args->priority == DRM_ROCKET_PRIORITY_HIGH && !capable(CAP_SYS_NICE))
		return rocket_refuse(-EACCES, "high priority needs CAP_SYS_NICE");
	if (args->core_mask & ~rocket_npu_cores_in_service(client->npu))
		return rocket_refuse(-ENODEV, "a core of %#x is not in service", args->core_mask);

	queue = rocket_queue_create(client, args->core_mask ?: ROCKET_ALL_CORES,
				    priorities[args->priority], hweight32(args->core_mask) == 1);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	ret = xa_alloc(&client->queues, &args->queue, queue, XA_LIMIT(1, ROCKET_MAX_QUEUES),
		       GFP_KERNEL_ACCOUNT);
	if (ret)
		rocket_queue_put(queue);

	return ret == -EBUSY ? rocket_refuse(-ENOSPC, "too many queues") : ret;
}

int rocket_ioctl_queue_destroy(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct rocket_client *client = file->driver_priv;
	struct drm_rocket_queue_destroy *args = data;
	struct rocket_queue *queue;

	if (args->pad)
		return rocket_refuse(-EINVAL, "padding is not 0");

	queue = xa_erase(&client->queues, args->queue);
	if (!queue)
		return rocket_refuse(-ENOENT, "no queue %u", args->queue);

	rocket_queue_cancel(queue);
	rocket_queue_put(queue);
	return 0;
}

int rocket_ioctl_queue_status(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct rocket_client *client = file->driver_priv;
	struct drm_rocket_queue_status *args = data;
	struct rocket_queue *queue;
	u32 id = args->queue;

	if (args->pad)
		return rocket_refuse(-EINVAL, "padding is not 0");

	queue = id ? rocket_queue_lookup(client, id) : rocket_queue_get(client->submit_queue);
	if (IS_ERR(queue))
		return PTR_ERR(queue);

	spin_lock_irq(&queue->status_lock);
	*args = queue->status;
	queue->status_unread = false;
	spin_unlock_irq(&queue->status_lock);
	args->queue = id;

	rocket_queue_put(queue);
	return 0;
}
