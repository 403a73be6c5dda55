// SPDX-License-Identifier: MIT
/* Space is never used twice, so queued jobs can outlive their weights. An empty arena is freed. */
#include <stdlib.h>
#include <sys/param.h>

#include "arena.h"
#include "error.h"

/* Each new arena is as large as all the others together, within these bounds. */
#define SMALLEST_ARENA	((size_t)256 << 10)
#define LARGEST_ARENA	((size_t)64 << 20)
/* No two spans share a cache line. */
#define SPAN_ALIGNMENT	256

struct rka_arena {
	struct rkaccel_buffer *buffer;
	size_t fill;
	size_t users;
};

static size_t room(const struct rka_arena *arena)
{
	return arena ? arena->buffer->size - arena->fill : 0;
}

static int create_arena(struct rkaccel_device *device, size_t size, size_t budget,
			struct rka_arena **result)
{
	size_t left = budget - MIN(budget, device->arena_bytes);
	size_t usual = MIN(MAX(device->arena_bytes, SMALLEST_ARENA), MIN(LARGEST_ARENA, left));
	struct rka_arena *arena;
	int err;

	if (size > left)
		return -ENOSPC;
	arena = calloc(1, sizeof(*arena));
	if (!arena)
		return rka_no_memory();
	/* Large weights get an arena of their own size, which bounds the waste to a quarter. */
	err = rkaccel_buffer_create(device, size > usual / 4 ? size : usual, &arena->buffer);
	if (err) {
		free(arena);
		return err;
	}
	device->arena_bytes += arena->buffer->size;
	*result = arena;
	return 0;
}

static int alloc_within(struct rkaccel_device *device, size_t size, size_t budget,
			struct rka_span *span)
{
	size_t taken = roundup(size, SPAN_ALIGNMENT);
	struct rka_arena *arena;
	int err = 0;

	pthread_mutex_lock(&device->arena_lock);
	arena = device->open_arena;
	if (!arena || room(arena) < taken)
		err = create_arena(device, taken, budget, &arena);
	if (!err) {
		*span = (struct rka_span){ arena, arena->buffer, arena->fill, size };
		arena->fill += taken;
		arena->users++;
		if (room(arena) > room(device->open_arena))
			device->open_arena = arena;
	}
	pthread_mutex_unlock(&device->arena_lock);
	return err;
}

int rka_span_alloc(struct rkaccel_device *device, size_t size, struct rka_span *span)
{
	return alloc_within(device, size, SIZE_MAX, span);
}

int rka_span_place(struct rkaccel_device *device, size_t size, u32 first, u32 step,
		   struct rka_span *span)
{
	for (u32 i = first; i < RKA_MAX_WINDOWS; i += step) {
		struct rkaccel_device *window;
		int err = rka_device_window(device, i, &window);

		if (!err)
			err = alloc_within(window, size, device->weight_budget, span);
		if (err != -ENOSPC)
			return err;
	}
	return rka_fail(-ENOSPC, "%zu more bytes of weights do not fit %u windows of %zu MiB", size,
			RKA_MAX_WINDOWS, device->weight_budget >> 20);
}

void rka_span_free(struct rka_span *span)
{
	struct rka_arena *arena = span->arena;
	struct rkaccel_device *device;

	if (!arena)
		return;
	device = arena->buffer->device;
	pthread_mutex_lock(&device->arena_lock);
	if (!--arena->users) {
		if (device->open_arena == arena)
			device->open_arena = NULL;
		device->arena_bytes -= arena->buffer->size;
		rkaccel_buffer_destroy(arena->buffer);
		free(arena);
	}
	pthread_mutex_unlock(&device->arena_lock);
}
