// SPDX-License-Identifier: GPL-2.0-only

#include "rocket_client.h"
#include "rocket_event_text.h"
#include "rocket_npu.h"
#include "rocket_params.h"
#include "rocket_trace.h"

/* -DNOTRACE builds without tracepoints, and without a healthy job's events, to see their cost. */
#define RECORDS_JOBS		(!__is_defined(NOTRACE))
#define is_mirrored()		unlikely(READ_ONCE(rocket_params.trace_log))
#define is_heard(tracepoint)	(RECORDS_JOBS && (trace_##tracepoint##_enabled() || is_mirrored()))

static inline struct rocket_event *begin(struct rocket_core *core, enum rocket_event_type type,
					 const struct rocket_job *job, ktime_t now)
{
	u32 seq = ++core->history.last_seq;
	struct rocket_event *event = &core->history.events[seq % ROCKET_HISTORY_EVENTS];

	lockdep_assert_held(&core->lock);

	event->time = now;
	event->client = job ? job->client->id : 0;
	event->job = job ? job->id : 0;
	event->task = job && job == core->job ? core->tasks_done : 0;
	event->seq = seq;
	event->core = core->index;
	event->type = type;
	return event;
}

static inline void mirror(struct rocket_core *core, const struct rocket_event *event)
{
	if (is_mirrored())
		rocket_event_mirror(core->npu->dev, event);
}

static void record_queued(const struct rocket_job *job, enum rocket_event_type type)
{
	struct rocket_core *core = job->core;
	struct rocket_event *event;
	unsigned long flags;

	spin_lock_irqsave(&core->lock, flags);
	event = begin(core, type, job, ktime_get());
	event->queued.tasks = job->tasks;
	event->queued.pid = job->client->owner.pid;
	if (type == ROCKET_EVENT_SUBMIT)
		trace_rocket_submit(event);
	else
		trace_rocket_ready(event);
	mirror(core, event);
	spin_unlock_irqrestore(&core->lock, flags);
}

void rocket_event_submit(const struct list_head *jobs)
{
	const struct rocket_job *job;

	if (is_heard(rocket_submit))
		list_for_each_entry(job, jobs, link)
			record_queued(job, ROCKET_EVENT_SUBMIT);
}

void rocket_event_ready(const struct rocket_job *job)
{
	if (is_heard(rocket_ready))
		record_queued(job, ROCKET_EVENT_READY);
}

void rocket_event_done(const struct rocket_job *job, const struct rocket_failure *failure)
{
	struct rocket_core *core = job->core;
	struct rocket_event *event;
	unsigned long flags;

	if (!is_heard(rocket_done))
		return;

	spin_lock_irqsave(&core->lock, flags);
	event = begin(core, ROCKET_EVENT_DONE, job, ktime_get());
	event->task = failure ? failure->task : job->tasks - 1;
	event->word = rocket_reason_name(failure ? failure->reason : DRM_ROCKET_REASON_NONE);
	trace_rocket_done(event);
	mirror(core, event);
	spin_unlock_irqrestore(&core->lock, flags);
}

void rocket_event_reset(struct rocket_core *core)
{
	struct rocket_event *event;

	spin_lock_irq(&core->lock);
	event = begin(core, ROCKET_EVENT_RESET, NULL, ktime_get());
	trace_rocket_reset(event);
	mirror(core, event);
	spin_unlock_irq(&core->lock);
}

void rocket_event_power(struct rocket_core *core, bool on)
{
	struct rocket_event *event;

	spin_lock_irq(&core->lock);
	event = begin(core, ROCKET_EVENT_POWER, NULL, ktime_get());
	event->on = on;
	trace_rocket_power(event);
	mirror(core, event);
	spin_unlock_irq(&core->lock);
}

void rocket_event_clock(struct rocket_core *core, unsigned long hz)
{
	struct rocket_event *event;

	spin_lock_irq(&core->lock);
	event = begin(core, ROCKET_EVENT_CLOCK, NULL, ktime_get());
	event->hz = hz;
	trace_rocket_clock(event);
	mirror(core, event);
	spin_unlock_irq(&core->lock);
}

void rocket_event_commit(struct rocket_core *core, ktime_t now)
{
	struct rocket_event *event;

	if (!RECORDS_JOBS)
		return;

	event = begin(core, ROCKET_EVENT_COMMIT, core->job, now);
	event->commit = *core->kick;
	trace_rocket_commit(event);
	mirror(core, event);
}

void rocket_event_irq(struct rocket_core *core, ktime_t now, u32 raw, const char *kind)
{
	struct rocket_event *event;

	if (!RECORDS_JOBS)
		return;

	event = begin(core, ROCKET_EVENT_IRQ, core->job, now);
	event->word = kind;
	event->irq.raw = raw;
	event->irq.mask = core->job ? core->kick->done_mask : 0;
	trace_rocket_irq(event);
	mirror(core, event);
}

void rocket_event_fault(struct rocket_core *core, const struct rocket_failure *failure)
{
	struct rocket_event *event = begin(core, ROCKET_EVENT_FAULT, core->job, ktime_get());

	event->task = failure->task;
	event->word = rocket_reason_name(failure->reason);
	event->address = failure->address;
	trace_rocket_fault(event);
	mirror(core, event);
}

void rocket_event_registers(struct rocket_core *core, const char *stage,
			    const struct rocket_status *registers)
{
	struct rocket_event *event = begin(core, ROCKET_EVENT_REGISTERS, core->job, ktime_get());

	event->word = stage;
	event->registers = *registers;
	trace_rocket_registers(event);
	mirror(core, event);
}

/* As rocket_event_registers(), with what the registers hold now. */
void rocket_event_read_registers(struct rocket_core *core, const char *stage)
{
	struct rocket_status registers;

	rocket_status_read(core, &registers);
	rocket_event_registers(core, stage, &registers);
}

void rocket_event_mmu(struct rocket_core *core, const struct rocket_mmu_status *mmu)
{
	struct rocket_event *event = begin(core, ROCKET_EVENT_MMU, core->job, ktime_get());

	event->mmu = *mmu;
	trace_rocket_mmu(event);
	mirror(core, event);
}

/* Fills @events, which has room for a whole history, oldest first. Returns how many there are. */
unsigned int rocket_history_copy(struct rocket_core *core, struct rocket_event *events)
{
	const struct rocket_history *history = &core->history;
	unsigned int count = 0;

	lockdep_assert_held(&core->lock);

	for (unsigned int i = 1; i <= ROCKET_HISTORY_EVENTS; i++) {
		events[count] = history->events[(history->last_seq + i) % ROCKET_HISTORY_EVENTS];
		count += events[count].time != 0;
	}

	return count;
}
