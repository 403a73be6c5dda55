/* SPDX-License-Identifier: MIT */
/* An array that grows. Lack of memory is an error, since a recording must be cleaned up. */
#ifndef RECORD_LIST_H
#define RECORD_LIST_H

#include <stdlib.h>

#define LIST_FIRST_ROOM	256

struct list {
	void *items;
	size_t count;
	size_t room;
};

/* Returns the place of one more item, or NULL for lack of memory. */
static inline void *list_extend(struct list *list, size_t item_size)
{
	if (list->count == list->room) {
		size_t room = list->room ? list->room * 2 : LIST_FIRST_ROOM;
		void *items = reallocarray(list->items, room, item_size);

		if (!items)
			return NULL;
		list->items = items;
		list->room = room;
	}
	return (char *)list->items + list->count++ * item_size;
}

#endif
