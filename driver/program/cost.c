// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cost.h"

#define BYTES_PER_CYCLE		11U
#define INT8_MACS_PER_CYCLE	1024U
/* Losses are compared in steps of one part in this many. */
#define LOSS_SCALE		1024U
/* Under 1% is not worth more tasks, which cost the CPU time that is not counted here. */
#define LOSS_MARGIN		8U

/* The input is loaded first; then weights and output, @streamed_bytes, move while the MACs run. */
u64 rocket_cost_cycles(enum rocket_precision input, u64 macs, u64 input_bytes, u64 streamed_bytes)
{
	u64 compute = macs * rocket_element_bytes(input) / INT8_MACS_PER_CYCLE;
	u64 stream = div_u64(streamed_bytes, BYTES_PER_CYCLE);

	return div_u64(input_bytes, BYTES_PER_CYCLE) + (compute > stream ? compute : stream);
}

/* How many of @cores would each get more work than it costs to start them; at least one. */
u32 rocket_cost_useful_cores(u64 cycles, u32 cores)
{
	u64 useful = cycles / ROCKET_JOB_CYCLES;

	return rocket_max(useful < cores ? (u32)useful : cores, 1);
}

/*
 * Each estimate loses something against the best unshared one, and against the best shared one.
 * Returns the index of the one whose larger loss is least. The simpler plans come first.
 */
u32 rocket_cost_least_loss(const struct rocket_estimate *estimates, u32 count)
{
	struct rocket_estimate best = estimates[0];
	u64 least = ~0ULL;
	u32 choice = 0;

	for (u32 i = 1; i < count; i++) {
		if (estimates[i].unshared < best.unshared)
			best.unshared = estimates[i].unshared;
		if (estimates[i].shared < best.shared)
			best.shared = estimates[i].shared;
	}

	for (u32 i = 0; i < count; i++) {
		const struct rocket_estimate *e = &estimates[i];
		u64 loss = rocket_max64(div64_u64(e->unshared * LOSS_SCALE, best.unshared),
					div64_u64(e->shared * LOSS_SCALE, best.shared));

		if (loss + LOSS_MARGIN < least) {
			least = loss;
			choice = i;
		}
	}
	return choice;
}
