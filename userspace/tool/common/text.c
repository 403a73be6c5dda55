// SPDX-License-Identifier: MIT
#include <ctype.h>

#include "text.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_"

struct phrase phrase(const char *format, ...)
{
	return FORMATTED(format);
}

void append(struct phrase *list, const char *separator, const char *format, ...)
{
	struct phrase item = FORMATTED(format);

	*list = phrase("%s%s%s", list->text, *list->text ? separator : "", item.text);
}

struct phrase shell_word(const char *text)
{
	struct phrase word = { "'" };

	if (*text && !text[strspn(text, PLAIN_CHARACTERS)])
		return phrase("%s", text);
	for (; *text; text++)
		append(&word, "", *text == '\'' ? "'\\%c'" : "%c", *text);
	return phrase("%s'", word.text);
}

char *escape_text(char *escaped, const char *text)
{
	char *end = escaped;

	*end = '\0';
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		end += snprintf(end, ESCAPE_SIZE, isprint(*byte) ? "%c" : "\\x%02x", *byte);
	return escaped;
}

struct phrase printable(const char *text)
{
	char escaped[PHRASE_SIZE * ESCAPE_SIZE];

	return phrase("%s", escape_text(escaped, phrase("%s", text).text));
}

void puts_escaped(const char *text)
{
	char escaped[2 * ESCAPE_SIZE];

	for (; *text; text++)
		fputs(escape_text(escaped, (const char[]){ *text, '\0' }), stdout);
	putchar('\n');
}

bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(text), wanted = strlen(suffix);

	return length >= wanted && !strcmp(text + length - wanted, suffix);
}
