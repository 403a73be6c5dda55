// SPDX-License-Identifier: GPL-2.0-only

#include <linux/delay.h>
#include <linux/interrupt.h>

#include "program/registers.h"
#include "rocket_irq.h"
#include "rocket_params.h"
#include "rocket_pc.h"
#include "rocket_recovery.h"
#include "rocket_watchdog.h"

#define PERIOD_MS	50
/* For an interrupt that is on its way just as the watchdog looks. */
#define IRQ_GRACE_US	500

/* Does nothing while the watchdog is pending, so a stream of jobs touches no timer. */
void rocket_watchdog_arm(struct rocket_core *core)
{
	queue_delayed_work(core->wq, &core->watchdog, msecs_to_jiffies(PERIOD_MS));
}

/* Notes the progress of a chain, and returns what rocket_irq_unserved_events() does. */
static u32 look_at_job(struct rocket_core *core)
{
	u32 counter;

	lockdep_assert_held(&core->lock);

	if (!core->job)
		return 0;

	counter = rocket_pc_read(core, ROCKET_PC_TASK_STATUS) & ROCKET_PC_TASK_COUNT_MASK;
	if (counter > core->task_counter && counter < core->kick->tasks) {
		core->task_counter = counter;
		core->last_progress = ktime_get();
	}

	return rocket_irq_unserved_events(core);
}

/* Its CPU may have interrupts off for long, as while it prints to a serial console. */
static bool interrupt_is_pending(struct rocket_core *core)
{
	bool pending = false;

	irq_get_irqchip_state(core->irq, IRQCHIP_STATE_PENDING, &pending);
	return pending;
}

/* Finds what raises no interrupt: progress within a chain, a DMA error, or a lost completion. */
static void poll_core(struct rocket_core *core)
{
	struct rocket_job *ended = NULL;
	u64 commits;
	u32 raw;

	spin_lock_irq(&core->lock);
	raw = look_at_job(core);
	commits = core->stats.commits;
	spin_unlock_irq(&core->lock);

	if (!raw)
		return;

	fsleep(IRQ_GRACE_US);
	if (interrupt_is_pending(core))
		return;

	spin_lock_irq(&core->lock);
	raw = core->stats.commits == commits ? look_at_job(core) : 0;
	if (raw)
		ended = rocket_irq_serve_polled(core, raw);
	spin_unlock_irq(&core->lock);

	if (ended)
		rocket_job_end(ended, NULL);
}

static void judge_progress(struct rocket_core *core)
{
	ktime_t now = ktime_get();

	lockdep_assert_held(&core->lock);

	if (ktime_ms_delta(now, core->last_progress) >= READ_ONCE(rocket_params.stall_timeout_ms))
		rocket_recovery_request(core, DRM_ROCKET_REASON_STALL, 0);
	else if (ktime_ms_delta(now, core->job_start) >= READ_ONCE(rocket_params.job_timeout_ms))
		rocket_recovery_request(core, DRM_ROCKET_REASON_TOO_LONG, 0);
	else
		rocket_watchdog_arm(core);
}

static void watchdog_work(struct work_struct *work)
{
	struct rocket_core *core = container_of(work, struct rocket_core, watchdog.work);

	poll_core(core);

	spin_lock_irq(&core->lock);
	if (core->job)
		judge_progress(core);
	spin_unlock_irq(&core->lock);
}

void rocket_watchdog_init(struct rocket_core *core)
{
	INIT_DELAYED_WORK(&core->watchdog, watchdog_work);
}

/* No job can start any more. */
void rocket_watchdog_fini(struct rocket_core *core)
{
	cancel_delayed_work_sync(&core->watchdog);
}
