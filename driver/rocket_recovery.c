// SPDX-License-Identifier: GPL-2.0-only

#include <linux/device.h>
#include <linux/interrupt.h>

#include "rocket_dump.h"
#include "rocket_npu.h"
#include "rocket_pc.h"
#include "rocket_recovery.h"

#define RESETS_BEFORE_GIVING_UP	3

/* The first reason stands. From here on, the running job cannot succeed. */
void rocket_recovery_request(struct rocket_core *core, enum drm_rocket_reason reason, u64 address)
{
	lockdep_assert_held(&core->lock);

	if (core->failure.reason)
		return;

	core->failure.address = address;
	WRITE_ONCE(core->failure.reason, reason);
	queue_work(core->wq, &core->recovery);
}

/* In the MMU's interrupt handler. */
void rocket_recovery_mmu_fault(struct rocket_core *core, u64 address)
{
	lockdep_assert_held(&core->lock);

	rocket_recovery_request(core, DRM_ROCKET_REASON_MMU_FAULT, address);

	/* The core repeats the access until it is reset, and each fault is logged. */
	if (!core->silenced)
		disable_irq_nosync(core->irq);
	core->silenced = true;
}

static void forget_failure(struct rocket_core *core)
{
	bool silenced;

	spin_lock_irq(&core->lock);
	WRITE_ONCE(core->failure.reason, DRM_ROCKET_REASON_NONE);
	silenced = core->silenced;
	core->silenced = false;
	spin_unlock_irq(&core->lock);

	if (silenced)
		enable_irq(core->irq);
}

/*
 * Resets the core, and takes it out of service unless it then gets a known answer right. That
 * tells a dead core from a bad job: no client can cost the others a core by hanging it.
 */
void rocket_recovery_restart(struct rocket_core *core)
{
	lockdep_assert_held(&core->hw_lock);

	rocket_core_reset(core);
	for (unsigned int resets = 1; core->in_service && !rocket_health_check(core); resets++) {
		if (resets == RESETS_BEFORE_GIVING_UP) {
			dev_err(core->dev, "core %u is out of service after %u resets; unbind and bind it to try again\n",
				core->index, resets);
			WRITE_ONCE(core->in_service, false);
		}
		rocket_core_reset(core);
	}

	core->untried = !core->in_service;
	/* Any fault since the reset was the health check's. */
	forget_failure(core);
}

/*
 * A core that is reset as it suspends or leaves the service gets its health check when it is back.
 * Its domain may have stayed on, and no client's job may be the first after a reset.
 */
void rocket_recovery_finish(struct rocket_core *core)
{
	lockdep_assert_held(&core->hw_lock);

	if (likely(!core->untried))
		return;

	core->untried = false;
	if (!rocket_health_check(core))
		rocket_recovery_restart(core);
}

static void count_failure(struct drm_rocket_core_stats *stats, enum drm_rocket_reason reason)
{
	if (reason == DRM_ROCKET_REASON_STALL || reason == DRM_ROCKET_REASON_TOO_LONG)
		stats->timeouts++;
	if (reason == DRM_ROCKET_REASON_MMU_FAULT || reason == DRM_ROCKET_REASON_DMA_ERROR)
		stats->faults++;
}

/* Carries out the pending request, if there is one. */
void rocket_recovery_run(struct rocket_core *core)
{
	struct rocket_failure failure;
	struct rocket_job *job;

	lockdep_assert_held(&core->hw_lock);

	if (likely(!READ_ONCE(core->failure.reason)))
		return;

	/* A stray fault of an idle core, which has since been suspended. */
	if (!READ_ONCE(core->accessible)) {
		forget_failure(core);
		return;
	}

	spin_lock_irq(&core->lock);
	failure = rocket_dump_snapshot(core);
	count_failure(&core->stats, core->failure.reason);
	job = rocket_pc_take_job(core, ktime_get());
	spin_unlock_irq(&core->lock);

	if (failure.reason != DRM_ROCKET_REASON_CORE_LOST)
		rocket_dump_report(core, job);

	/* The fence must not signal while the core can still write. */
	rocket_recovery_restart(core);
	if (job)
		rocket_job_end(job, &failure);
}

static void recovery_work(struct work_struct *work)
{
	struct rocket_core *core = container_of(work, struct rocket_core, recovery);

	guard(mutex)(&core->hw_lock);
	rocket_recovery_run(core);
}

/* Takes the core out of service and stops its job. */
void rocket_recovery_retire(struct rocket_core *core)
{
	guard(mutex)(&core->hw_lock);

	WRITE_ONCE(core->in_service, false);
	spin_lock_irq(&core->lock);
	if (core->job)
		rocket_recovery_request(core, DRM_ROCKET_REASON_CORE_LOST, 0);
	spin_unlock_irq(&core->lock);
	rocket_recovery_run(core);
}

void rocket_recovery_init(struct rocket_core *core)
{
	INIT_WORK(&core->recovery, recovery_work);
}
