// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pool.h"
#include "status.h"

static struct block {
	struct block *next;
	max_align_t data[];
} *blocks;

void *pool_alloc(size_t size)
{
	struct block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		exit(complain(STATUS_FAILED, "out of memory"));
	block->next = blocks;
	blocks = block;
	return block->data;
}

void pool_free(const void *data)
{
	struct block **link = &blocks, *block;

	while ((*link)->data != data)
		link = &(*link)->next;
	block = *link;
	*link = block->next;
	free(block);
}

char *pool_format(const char *format, ...)
{
	va_list arguments;
	char *text, *kept;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		exit(complain(STATUS_FAILED, "out of memory"));
	kept = pool_slice(text, length);
	free(text);
	return kept;
}

char *pool_slice(const char *start, size_t length)
{
	return memcpy(pool_alloc(length + 1), start, length);
}
