// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "list.h"
#include "status.h"

static void *or_exit(void *memory)
{
	if (!memory)
		exit(complain(STATUS_FAILED, "out of memory"));
	return memory;
}

/* The room doubles whenever @count is a power of two. */
void *list_make_room(void *items, uint32_t count, size_t size)
{
	if (count & (count - 1))
		return items;
	return or_exit(reallocarray(items, count ? count * 2UL : 1, size));
}

void *zeroed(size_t size)
{
	return or_exit(calloc(1, size ?: 1));
}

void *copy_of(const void *memory, size_t size)
{
	return size ? memcpy(zeroed(size), memory, size) : zeroed(0);
}
