/* SPDX-License-Identifier: MIT */
/* Lists of strings, in the pool. An empty one is all zeros. */
#ifndef COMMON_STRING_LIST_H
#define COMMON_STRING_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct strings {
	const char **item;
	size_t count;
};

#define for_each_string(string, list) \
	for (const char **cursor_##string = (list)->item, *(string); \
	     cursor_##string && ((string) = *cursor_##string); cursor_##string++)

void strings_add(struct strings *list, const char *string);
bool strings_have(const struct strings *list, const char *string);
bool strings_equal(const struct strings *a, const struct strings *b);
void strings_sort(struct strings *list);
struct strings strings_split(const char *text, const char *separators);
/* Each line keeps its ending. */
struct strings strings_of_lines(const char *text);
char *strings_join(const struct strings *list, const char *separator);

#endif
