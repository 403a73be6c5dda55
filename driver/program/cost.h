/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How long a task takes, in cycles of the compute clock. The constants are fitted to published
 * matmul timings, and boards have been up to 2.4 times slower: this is a lower bound, good for
 * comparing plans and sizing jobs.
 */
#ifndef ROCKET_PROGRAM_COST_H
#define ROCKET_PROGRAM_COST_H

#include "format.h"

/* What handing a job to one more core costs: about 27 us at 600 MHz. */
#define ROCKET_JOB_CYCLES	16384U

/**
 * struct rocket_estimate - cycles until a plan ends. Which of the two holds on a board is unknown
 * @unshared: if each core has the bandwidth that one core has alone
 * @shared: if the running cores divide that bandwidth
 */
struct rocket_estimate {
	u64 unshared;
	u64 shared;
};

u64 rocket_cost_cycles(enum rocket_precision input, u64 macs, u64 input_bytes, u64 streamed_bytes);
u32 rocket_cost_useful_cores(u64 cycles, u32 cores);
u32 rocket_cost_least_loss(const struct rocket_estimate *estimates, u32 count);

#endif
