/* SPDX-License-Identifier: GPL-2.0-only */
/* Bringing a core back once its job has gone wrong. */
#ifndef ROCKET_RECOVERY_H
#define ROCKET_RECOVERY_H

#include "rocket_accel.h"

struct rocket_core;

void rocket_recovery_init(struct rocket_core *core);
void rocket_recovery_retire(struct rocket_core *core);

/* These need rocket_core.lock. */
void rocket_recovery_request(struct rocket_core *core, enum drm_rocket_reason reason, u64 address);
void rocket_recovery_mmu_fault(struct rocket_core *core, u64 address);

/* These need rocket_core.hw_lock. */
void rocket_recovery_run(struct rocket_core *core);
void rocket_recovery_restart(struct rocket_core *core);
void rocket_recovery_finish(struct rocket_core *core);

#endif
