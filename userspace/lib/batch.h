/* SPDX-License-Identifier: MIT */
/* Runs tasks that the library encodes itself. They write different bytes, and so need no order. */
#ifndef RKACCEL_BATCH_H
#define RKACCEL_BATCH_H

#include "program/encoder.h"
#include "queue.h"

#define RKA_BATCH_TASKS	1024U

struct rka_batch {
	/* Set by the caller, who has flushed all three buffers. @weights may be NULL. */
	struct rkaccel_queue *queue;
	const struct rka_conditions *conditions;
	enum rocket_precision precision;
	const struct rkaccel_buffer *input;
	const struct rkaccel_buffer *weights;
	struct rkaccel_buffer *output;

	/* Encodes task @index, and returns its words; its cost goes to @cycles. */
	u32 (*encode)(const void *context, u32 index, u64 *words, u64 *cycles);
	const void *context;
	u32 tasks;
};

/* Returns when every task has ended, with the output back at the CPU. */
int rka_batch_run(const struct rka_batch *batch);

/* Only queues them. Their programs take @program from task @slot on, until they have ended. */
int rka_batch_start(const struct rka_batch *batch, struct rkaccel_buffer *program, u32 slot);

#endif
