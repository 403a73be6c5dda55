/* SPDX-License-Identifier: GPL-2.0-only */
/* A known-answer job of the driver's own, which shows whether a core works after a reset. */
#ifndef ROCKET_HEALTH_H
#define ROCKET_HEALTH_H

#include "rocket_job.h"
#include "rocket_vm.h"

struct rocket_core;

/* Made at probe, since recovery cannot allocate. */
struct rocket_health {
	struct rocket_vm *vm;
	struct rocket_region region;
	struct rocket_health_page *page;
	dma_addr_t dma;
	struct rocket_kick kick;
	/* Resets after which the first answer was missing or wrong. Under rocket_core.hw_lock. */
	u32 lost;
};

int rocket_health_init(struct rocket_core *core);
void rocket_health_fini(struct rocket_core *core);
bool rocket_health_check(struct rocket_core *core);

#endif
