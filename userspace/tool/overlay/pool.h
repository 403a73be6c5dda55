/* SPDX-License-Identifier: MIT */
/* Memory that lasts until the command ends. Running out of it ends the program. */
#ifndef POOL_H
#define POOL_H

#include <stdbool.h>
#include <stddef.h>

struct strings {
	const char **item;
	size_t count;
};

#define for_each_string(string, list) \
	for (const char **cursor_##string = (list)->item, *(string); \
	     cursor_##string && ((string) = *cursor_##string); cursor_##string++)

/* Zeroed. */
__attribute__((returns_nonnull)) void *pool_alloc(size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *pool_format(const char *format, ...);
__attribute__((returns_nonnull)) char *pool_slice(const char *start, size_t length);
/* Gives a large block back early. */
void pool_free(const void *data);

void strings_add(struct strings *list, const char *string);
bool strings_have(const struct strings *list, const char *string);
bool strings_equal(const struct strings *a, const struct strings *b);
void strings_sort(struct strings *list);
struct strings strings_split(const char *text, const char *separators);
/* Each line keeps its ending. */
struct strings strings_of_lines(const char *text);
char *strings_join(const struct strings *list, const char *separator);

bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);

#endif
