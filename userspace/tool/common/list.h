/* SPDX-License-Identifier: MIT */
/* Arrays that grow. Running out of memory ends the tool. */
#ifndef COMMON_LIST_H
#define COMMON_LIST_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression) */
#define LIST(type)	struct { type *at; uint32_t count; }

#define APPEND(list, ...) do { \
	(list).at = list_make_room((list).at, (list).count, sizeof(*(list).at)); \
	(list).at[(list).count] = __VA_ARGS__; \
	(list).count += 1; \
} while (0)

#define FOR_EACH(item, list) \
	for (__typeof__(*(list).at) *item = (list).at; \
	     item && item < (list).at + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

void *list_make_room(void *items, uint32_t count, size_t size);
void *zeroed(size_t size);
void *copy_of(const void *memory, size_t size);

#endif
