/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The watchdog is the driver's own, and the scheduler's is off: that one measures age and not
 * progress, and the scheduler can postpone a timeout that a fault has asked for.
 */
#ifndef ROCKET_WATCHDOG_H
#define ROCKET_WATCHDOG_H

struct rocket_core;

void rocket_watchdog_init(struct rocket_core *core);
void rocket_watchdog_fini(struct rocket_core *core);
void rocket_watchdog_arm(struct rocket_core *core);

#endif
