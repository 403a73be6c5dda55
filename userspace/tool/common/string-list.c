// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "pool.h"
#include "string-list.h"

/* The array doubles at each power of two, and ends with NULL. */
void strings_add(struct strings *list, const char *string)
{
	if (!(list->count & (list->count - 1))) {
		const char **larger = pool_alloc((2 * list->count + 2) * sizeof(*larger));

		for (size_t i = 0; i < list->count; i++)
			larger[i] = list->item[i];
		list->item = larger;
	}
	list->item[list->count++] = string;
}

bool strings_have(const struct strings *list, const char *string)
{
	for_each_string(item, list)
		if (!strcmp(item, string))
			return true;
	return false;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (strcmp(a->item[i], b->item[i]))
			return false;
	return true;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
	if (list->count)
		qsort(list->item, list->count, sizeof(*list->item), compare_strings);
}

struct strings strings_split(const char *text, const char *separators)
{
	char *rest = pool_slice(text, strlen(text));
	struct strings list = { 0 };

	for (const char *word; (word = strsep(&rest, separators));)
		if (*word)
			strings_add(&list, word);
	return list;
}

struct strings strings_of_lines(const char *text)
{
	struct strings list = { 0 };

	for (size_t length; *text; text += length) {
		length = strcspn(text, "\n");
		length += text[length] == '\n';
		strings_add(&list, pool_slice(text, length));
	}
	return list;
}

char *strings_join(const struct strings *list, const char *separator)
{
	size_t size = 1;
	char *text, *end;

	for_each_string(item, list)
		size += strlen(item) + strlen(separator);
	text = pool_alloc(size);
	end = text;
	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), list->item[i]);
	return text;
}
