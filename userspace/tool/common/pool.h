/* SPDX-License-Identifier: MIT */
/* Memory that lasts until the command ends. Running out of it ends the program. */
#ifndef COMMON_POOL_H
#define COMMON_POOL_H

#include <stddef.h>

#include "base.h"

/* Zeroed. */
__attribute__((returns_nonnull)) void *pool_alloc(size_t size);
__attribute__((returns_nonnull)) FORMAT(1) char *pool_format(const char *format, ...);
__attribute__((returns_nonnull)) char *pool_slice(const char *start, size_t length);
/* Gives a large block back early. */
void pool_free(const void *data);

#endif
