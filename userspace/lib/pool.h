/* SPDX-License-Identifier: MIT */
/* Idle staging buffers of one queue, for work that needs several at once. */
#ifndef RKACCEL_POOL_H
#define RKACCEL_POOL_H

#include "buffer.h"

#define RKA_POOL_BUFFERS	48

struct rka_pool {
	struct rkaccel_buffer *idle[RKA_POOL_BUFFERS];	/* the longest unused first */
	u32 count;
};

/* A buffer of at least @size that belongs to the CPU. */
int rka_pool_take(struct rka_pool *pool, struct rkaccel_device *device, size_t size,
		  struct rkaccel_buffer **buffer);
/* No work may be using @buffer, which can be NULL. */
void rka_pool_give(struct rka_pool *pool, struct rkaccel_buffer *buffer);
void rka_pool_empty(struct rka_pool *pool);

#endif
