// SPDX-License-Identifier: MIT
#include <string.h>

#include "../common/path.h"
#include "../common/pool.h"
#include "../common/text.h"
#include "words.h"

bool word_is_ours(const char *word)
{
	return has_prefix(path_name(word), OUR_BOARD_PREFIX) ||
	       has_prefix(path_name(word), OUR_OPTION_PREFIX);
}

bool word_sorts_after_ours(const char *word)
{
	return strcmp(path_name(word), OUR_OPTION_PREFIX) > 0;
}

struct strings words_of(const char *list)
{
	return strings_split(list, WORD_SEPARATORS);
}

struct strings words_stems(const struct strings *words)
{
	struct strings stems = { 0 };

	for_each_string(word, words)
		strings_add(&stems, path_stem(word));
	return stems;
}

struct strings words_ours(const char *list)
{
	struct strings words = words_of(list), ours = { 0 };

	for_each_string(word, &words)
		if (word_is_ours(word))
			strings_add(&ours, path_stem(word));
	return ours;
}

const char *words_drop(const char *list, const struct strings *keep)
{
	char *result = pool_alloc(strlen(list) + 1), *end = result;
	bool last_is_ours = false;

	while (*list) {
		size_t length = strcspn(list, WORD_SEPARATORS);
		const char *word = pool_slice(list, length);

		if (!length) {
			*end++ = *list++;
			continue;
		}
		list += length;
		if (!word_is_ours(word) || (keep && strings_have(keep, path_stem(word)))) {
			end = mempcpy(end, word, length);
			last_is_ours = word_is_ours(word);
		} else if (end > result && strchr(BLANKS, end[-1])) {
			end--;
			list += !last_is_ours && has_prefix(list, " \r");
		} else {
			list += *list == ' ';
		}
	}
	*end = '\0';
	return result;
}

const char *words_insert(const char *list, const struct strings *words, bool sorted)
{
	const char *rest = list, *next;

	while (next = rest + strspn(rest, BLANKS), !strchr("#\r\n", *next)) {
		size_t length = strcspn(next, BLANKS "\r\n");

		if (sorted && word_sorts_after_ours(pool_slice(next, length)))
			break;
		rest = next + length;
	}
	/* To U-Boot only a space ends a word: a carriage return would be a part of the name. */
	return pool_format("%.*s%s%s%s%s", (int)(rest - list), list, rest > list ? " " : "",
			   strings_join(words, " "), strchr(" \n", *rest) ? "" : " ", rest);
}

const char *line_ending(const char *text)
{
	return strstr(text, "\r\n") ? "\r\n" : "\n";
}
