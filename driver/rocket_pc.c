// SPDX-License-Identifier: GPL-2.0-only

#include <linux/device.h>
#include <linux/interrupt.h>
#include <linux/iopoll.h>

#include "program/registers.h"
#include "rocket_client.h"
#include "rocket_core.h"
#include "rocket_params.h"
#include "rocket_pc.h"
#include "rocket_recovery.h"

#define IRQ_DMA_ERROR	(ROCKET_IRQ_DMA_READ_ERROR | ROCKET_IRQ_DMA_WRITE_ERROR)
/* The bits above these have no known meaning, and healthy cores show them. */
#define IRQ_EVENTS	(ROCKET_IRQ_CNA_FEATURE | ROCKET_IRQ_CNA_WEIGHT | ROCKET_IRQ_CSC | \
			 ROCKET_IRQ_CORE | ROCKET_IRQ_DPU | ROCKET_IRQ_PPU | IRQ_DMA_ERROR)

#define POLL_PERIOD_US	20
#define POLL_TIMEOUT_US	10000
/* For an interrupt that is on its way just as the watchdog looks. */
#define IRQ_GRACE_US	500

static u32 pc_read(struct rocket_core *core, u32 offset)
{
	return readl(core->pc + offset);
}

static void pc_write(struct rocket_core *core, u32 offset, u32 value)
{
	writel(value, core->pc + offset);
}

static void write_pointers(struct rocket_core *core, u32 extra_bits)
{
	u32 value = ROCKET_S_POINTER_PING_PONG | core->index << ROCKET_S_POINTER_CORE_SHIFT;

	pc_write(core, ROCKET_PC_BASE_ADDRESS, ROCKET_PC_SLAVE_MODE);
	writel(value | extra_bits, core->cna + ROCKET_S_POINTER);
	writel(value | extra_bits, core->mac + ROCKET_S_POINTER);
}

/* With arm(), the sequence, in this order, that both the mainline and the vendor's driver use. */
static void program(struct rocket_core *core, const struct rocket_kick *kick, u32 interrupts)
{
	write_pointers(core, 0);
	pc_write(core, ROCKET_PC_BASE_ADDRESS, kick->regcmd);
	pc_write(core, ROCKET_PC_REGISTER_AMOUNTS, rocket_pc_amount(kick->words));
	pc_write(core, ROCKET_PC_INTERRUPT_MASK, interrupts);
	pc_write(core, ROCKET_PC_INTERRUPT_CLEAR, kick->done_mask);
	pc_write(core, ROCKET_PC_TASK_CON, ROCKET_PC_TASK_RESERVED | ROCKET_PC_TASK_COUNT_CLEAR |
		 ROCKET_PC_TASK_PREFETCH | kick->tasks);
	pc_write(core, ROCKET_PC_TASK_DMA_BASE_ADDR, 0);
}

static void arm(struct rocket_core *core)
{
	pc_write(core, ROCKET_PC_OPERATION_ENABLE, ROCKET_PC_OP_EN);
}

static void acknowledge(struct rocket_core *core)
{
	pc_write(core, ROCKET_PC_OPERATION_ENABLE, 0);
	pc_write(core, ROCKET_PC_INTERRUPT_CLEAR, ROCKET_IRQ_ALL);
}

u32 rocket_pc_version(struct rocket_core *core)
{
	return pc_read(core, ROCKET_PC_VERSION) +
	       (pc_read(core, ROCKET_PC_VERSION_NUM) & ROCKET_PC_VERSION_NUM_MASK);
}

/* Reading a core that is off locks up the SoC, and the shared line can fire at any time. */
void rocket_pc_set_accessible(struct rocket_core *core, bool accessible)
{
	spin_lock_irq(&core->lock);
	/* Nobody could lower the line afterwards. */
	if (core->accessible && !accessible)
		pc_write(core, ROCKET_PC_INTERRUPT_MASK, 0);
	core->accessible = accessible;
	core->slept |= !accessible;
	spin_unlock_irq(&core->lock);
}

/* Forgets which register group the last job left current, and where it linked to. */
void rocket_pc_clear_pointers(struct rocket_core *core)
{
	spin_lock_irq(&core->lock);
	write_pointers(core, ROCKET_S_POINTER_PP_CLEAR | ROCKET_S_EXECUTER_PP_CLEAR);
	pc_write(core, ROCKET_PC_BASE_ADDRESS, 0);
	pc_write(core, ROCKET_PC_REGISTER_AMOUNTS, 0);
	spin_unlock_irq(&core->lock);
}

static noinline void record_registers(struct rocket_core *core, const char *stage)
{
	struct rocket_status registers;

	rocket_status_read(core, &registers);
	rocket_event_registers(core, stage, &registers);
}

static void commit(struct rocket_core *core, ktime_t now)
{
	bool detail = READ_ONCE(rocket_params.trace_registers);
	const struct rocket_kick *kick = core->kick;

	lockdep_assert_held(&core->lock);

	core->last_progress = now;
	core->task_counter = 0;
	core->stats.commits++;
	core->stats.tasks += kick->tasks;
	rocket_event_commit(core, now);

	if (detail)
		record_registers(core, "before");
	program(core, kick, kick->done_mask);
	if (detail)
		record_registers(core, "programmed");
	arm(core);
	if (detail)
		record_registers(core, "armed");
}

void rocket_pc_start_job(struct rocket_core *core, struct rocket_job *job)
{
	lockdep_assert_held(&core->hw_lock);
	spin_lock_irq(&core->lock);
	WRITE_ONCE(core->job, job);
	core->kick = job->kicks;
	core->tasks_done = 0;
	core->job_start = ktime_get();
	commit(core, core->job_start);
	spin_unlock_irq(&core->lock);
}

/* The core has stopped working on its job. The caller ends it, after dropping the lock. */
struct rocket_job *rocket_pc_take_job(struct rocket_core *core, ktime_t now)
{
	struct rocket_job *job = core->job;

	lockdep_assert_held(&core->lock);

	if (!job)
		return NULL;

	core->stats.busy_ns += ktime_sub(now, core->job_start);
	job->client->busy_ns[core->index] += ktime_sub(now, core->job_start);
	rocket_job_summarise(job, &core->last_job);
	core->slept = false;
	core->stats.jobs++;
	WRITE_ONCE(core->job, NULL);
	if (wq_has_sleeper(&core->idle))
		wake_up(&core->idle);

	return job;
}

static bool ends_kick(struct rocket_core *core, u32 raw)
{
	return core->job && (raw & core->kick->done_mask);
}

static const char *interrupt_kind(struct rocket_core *core, u32 raw, bool polled)
{
	if (raw & IRQ_DMA_ERROR)
		return "error";
	if (!ends_kick(core, raw))
		return "spurious";
	if (core->failure.reason)
		return "late";

	return polled ? "lost" : "valid";
}

static void record_interrupt(struct rocket_core *core, ktime_t now, u32 raw, bool polled)
{
	/* Then it was the MMU's. */
	if (core->failure.reason && !ends_kick(core, raw) && !(raw & IRQ_DMA_ERROR))
		return;

	rocket_event_irq(core, now, raw, interrupt_kind(core, raw, polled));
	if (READ_ONCE(rocket_params.trace_registers))
		record_registers(core, "irq");
}

/* Acts on the events in @raw. Returns the job if that was its end. */
static struct rocket_job *handle_events(struct rocket_core *core, u32 raw, bool polled)
{
	struct rocket_job *job = core->job;
	ktime_t now = ktime_get();

	record_interrupt(core, now, raw, polled);
	if (job && (raw & IRQ_DMA_ERROR))
		rocket_recovery_request(core, DRM_ROCKET_REASON_DMA_ERROR, 0);

	/* Whatever a failed job says, it is not done. The status stays, for the snapshot. */
	if (core->failure.reason) {
		pc_write(core, ROCKET_PC_INTERRUPT_MASK, 0);
		return NULL;
	}

	/* A register program can unmask other events. */
	if (!ends_kick(core, raw)) {
		pc_write(core, ROCKET_PC_INTERRUPT_CLEAR, raw & IRQ_EVENTS);
		return NULL;
	}

	if (polled)
		dev_warn_ratelimited(core->dev, "interrupt lost: core=%u client=%llu job=%llu task=%u raw=0x%x mask=0x%x seq=%u\n",
				     core->index, job->client->id, job->id, core->tasks_done, raw,
				     core->kick->done_mask, core->history.last_seq);

	acknowledge(core);
	core->tasks_done += core->kick->tasks;
	if (++core->kick == job->kicks + job->kick_count)
		return rocket_pc_take_job(core, now);

	commit(core, now);
	return NULL;
}

/* Returns whether the core or its MMU had anything to say. */
static bool serve_interrupt(struct rocket_core *core, struct rocket_job **ended)
{
	/* In this order, so that a job which faulted before it ended cannot end well. */
	u32 raw = pc_read(core, ROCKET_PC_INTERRUPT_RAW_STATUS);
	bool faulted = rocket_mmu_handle_faults(core);

	if (raw & IRQ_EVENTS) {
		core->stats.interrupts++;
		*ended = handle_events(core, raw, false);
		return true;
	}

	record_interrupt(core, ktime_get(), raw, false);
	return faulted;
}

irqreturn_t rocket_pc_interrupt(int irq, void *data)
{
	struct rocket_core *core = data;
	struct rocket_job *ended = NULL;
	unsigned long flags;
	bool handled;

	spin_lock_irqsave(&core->lock, flags);
	handled = core->accessible && serve_interrupt(core, &ended);
	spin_unlock_irqrestore(&core->lock, flags);

	if (ended)
		rocket_job_end(ended, NULL);

	return IRQ_RETVAL(handled);
}

static void note_progress(struct rocket_core *core)
{
	u32 counter = pc_read(core, ROCKET_PC_TASK_STATUS) & ROCKET_PC_TASK_COUNT_MASK;

	if (counter > core->task_counter && counter < core->kick->tasks) {
		core->task_counter = counter;
		core->last_progress = ktime_get();
	}
}

/* Returns the status if it calls for action, else 0. */
static u32 unserved_events(struct rocket_core *core)
{
	u32 raw;

	if (!core->job)
		return 0;

	note_progress(core);
	raw = pc_read(core, ROCKET_PC_INTERRUPT_RAW_STATUS);
	rocket_mmu_handle_faults(core);

	return ends_kick(core, raw) || (raw & IRQ_DMA_ERROR) ? raw : 0;
}

/* Its CPU may have interrupts off for long, as while it prints to a serial console. */
static bool interrupt_is_pending(struct rocket_core *core)
{
	bool pending = false;

	irq_get_irqchip_state(core->irq, IRQCHIP_STATE_PENDING, &pending);
	return pending;
}

/* Finds what raises no interrupt: progress within a chain, a DMA error, or a lost completion. */
void rocket_pc_poll(struct rocket_core *core)
{
	struct rocket_job *ended = NULL;
	u64 commits;
	u32 raw;

	spin_lock_irq(&core->lock);
	raw = unserved_events(core);
	commits = core->stats.commits;
	spin_unlock_irq(&core->lock);

	if (!raw)
		return;

	fsleep(IRQ_GRACE_US);
	if (interrupt_is_pending(core))
		return;

	spin_lock_irq(&core->lock);
	raw = core->stats.commits == commits ? unserved_events(core) : 0;
	if (raw)
		ended = handle_events(core, raw, true);
	spin_unlock_irq(&core->lock);

	if (ended)
		rocket_job_end(ended, NULL);
}

/* Runs a short kick of the driver's own, with interrupts masked, on a core that has no job. */
int rocket_pc_run_polled(struct rocket_core *core, const struct rocket_kick *kick)
{
	u32 raw;
	int ret;

	lockdep_assert_held(&core->hw_lock);

	program(core, kick, 0);
	arm(core);
	ret = readl_poll_timeout(core->pc + ROCKET_PC_INTERRUPT_RAW_STATUS, raw,
				 raw & kick->done_mask, POLL_PERIOD_US, POLL_TIMEOUT_US);
	acknowledge(core);

	return ret;
}
