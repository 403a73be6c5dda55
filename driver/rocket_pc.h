/* SPDX-License-Identifier: GPL-2.0-only */
/* The PC block, which fetches register programs and raises the interrupt: the hot path. */
#ifndef ROCKET_PC_H
#define ROCKET_PC_H

#include <linux/irqreturn.h>
#include <linux/types.h>

struct rocket_core;
struct rocket_job;
struct rocket_kick;

u32 rocket_pc_version(struct rocket_core *core);
void rocket_pc_set_accessible(struct rocket_core *core, bool accessible);
void rocket_pc_clear_pointers(struct rocket_core *core);

void rocket_pc_start_job(struct rocket_core *core, struct rocket_job *job);
struct rocket_job *rocket_pc_take_job(struct rocket_core *core, ktime_t now);
irqreturn_t rocket_pc_interrupt(int irq, void *data);
void rocket_pc_poll(struct rocket_core *core);

int rocket_pc_run_polled(struct rocket_core *core, const struct rocket_kick *kick);

#endif
