/* SPDX-License-Identifier: GPL-2.0-only */
/* A core's interrupt: what its status means for the running job. */
#ifndef ROCKET_IRQ_H
#define ROCKET_IRQ_H

#include <linux/irqreturn.h>
#include <linux/types.h>

struct rocket_core;
struct rocket_job;

irqreturn_t rocket_irq_handler(int irq, void *data);

/* For the watchdog, which finds what the handler has not. These need rocket_core.lock. */
u32 rocket_irq_unserved_events(struct rocket_core *core);
struct rocket_job *rocket_irq_serve_polled(struct rocket_core *core, u32 raw);

#endif
