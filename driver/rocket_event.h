/* SPDX-License-Identifier: GPL-2.0-only */
/* What happens on a core. Each event goes to its history, its tracepoint and, if asked, the log. */
#ifndef ROCKET_EVENT_H
#define ROCKET_EVENT_H

#include "rocket_job.h"
#include "rocket_mmu.h"
#include "rocket_status.h"

#define ROCKET_HISTORY_EVENTS	64

enum rocket_event_type {
	ROCKET_EVENT_SUBMIT,
	ROCKET_EVENT_READY,
	ROCKET_EVENT_COMMIT,
	ROCKET_EVENT_IRQ,
	ROCKET_EVENT_DONE,
	ROCKET_EVENT_FAULT,
	ROCKET_EVENT_RESET,
	ROCKET_EVENT_POWER,
	ROCKET_EVENT_CLOCK,
	ROCKET_EVENT_REGISTERS,
	ROCKET_EVENT_MMU,
};

struct rocket_event {
	ktime_t time;
	/* All three are 0 where there is no job. */
	u64 client;
	u64 job;
	u32 task;
	u32 seq;
	u32 core;
	enum rocket_event_type type;
	/* An interrupt's kind, an end's reason or the stage of a register reading. A literal. */
	const char *word;

	union {
		struct {
			u32 tasks;
			pid_t pid;
		} queued;
		struct rocket_kick commit;
		struct {
			u32 raw;
			u32 mask;
		} irq;
		u64 address;
		bool on;
		u64 hz;
		struct rocket_status registers;
		struct rocket_mmu_status mmu;
	};
};

/* Under rocket_core.lock. An event's place is its number, modulo the size. */
struct rocket_history {
	u32 last_seq;
	struct rocket_event events[ROCKET_HISTORY_EVENTS];
};

/* These take the core's lock. The first three do nothing unless somebody listens. */
void rocket_event_submit(const struct list_head *jobs);
void rocket_event_ready(const struct rocket_job *job);
void rocket_event_done(const struct rocket_job *job, const struct rocket_failure *failure);
void rocket_event_reset(struct rocket_core *core);
void rocket_event_power(struct rocket_core *core, bool on);
void rocket_event_clock(struct rocket_core *core, unsigned long hz);

/* These need it held, and are about the running job if there is one. */
void rocket_event_commit(struct rocket_core *core, ktime_t now);
void rocket_event_irq(struct rocket_core *core, ktime_t now, u32 raw, const char *kind);
void rocket_event_fault(struct rocket_core *core, const struct rocket_failure *failure);
void rocket_event_registers(struct rocket_core *core, const char *stage,
			    const struct rocket_status *registers);
void rocket_event_read_registers(struct rocket_core *core, const char *stage);
void rocket_event_mmu(struct rocket_core *core, const struct rocket_mmu_status *mmu);

unsigned int rocket_history_copy(struct rocket_core *core, struct rocket_event *events);

#endif
