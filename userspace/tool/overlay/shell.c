// SPDX-License-Identifier: MIT
#include <string.h>

#include "../common/pool.h"
#include "../common/root.h"
#include "../common/text.h"
#include "shell.h"

#define NAME_CHARACTERS	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define WORD_ENDS	" \t\n;&|()"

struct word {
	char *text;
	size_t length;
	bool unknown;
};

static void extend(struct word *word, const char *text, size_t length)
{
	if (word->length + length > ROOT_TEXT_LIMIT) {
		word->unknown = true;
		return;
	}
	*(char *)mempcpy(word->text + word->length, text, length) = '\0';
	word->length += length;
}

/* Knows only the variable itself, with which a later file extends a list. */
static const char *expand(const struct shell_variable *variable, const char *at, struct word *word)
{
	bool braced = *at == '{';
	const char *name = at + braced;
	size_t length = strspn(name, NAME_CHARACTERS);

	if (length != strlen(variable->name) || !has_prefix(name, variable->name) ||
	    (braced && name[length] != '}')) {
		word->unknown = true;
		return at;
	}
	word->unknown |= variable->unknown;
	extend(word, variable->value, strlen(variable->value));
	return name + length + braced;
}

static const char *read_word(const struct shell_variable *variable, const char *at,
			     struct word *word)
{
	char quote = 0;

	while (*at && (quote || !strchr(WORD_ENDS, *at))) {
		char byte = *at++;

		if (byte == quote) {
			quote = 0;
		} else if (!quote && (byte == '"' || byte == '\'')) {
			quote = byte;
		} else if (quote != '\'' && byte == '\\' && *at) {
			extend(word, at, *at != '\n');
			at++;
		} else if (quote != '\'' && byte == '$') {
			at = expand(variable, at, word);
		} else {
			word->unknown |= quote != '\'' && byte == '`';
			extend(word, &byte, 1);
		}
	}
	word->unknown |= quote != 0;
	return at;
}

void shell_read(struct shell_variable *variable, const char *file, const char *text)
{
	const char *assignment = pool_format("%s=", variable->name);
	char *buffer = pool_alloc(ROOT_TEXT_LIMIT + 1), *value = pool_alloc(ROOT_TEXT_LIMIT + 1);
	/* Within an if, a case or a loop, or after && or ||, an assignment may not happen. */
	bool chained = false, first = true;
	int depth = 0;

	while (*text) {
		struct word word = { .text = buffer };
		bool assigns = has_prefix(text, assignment);

		if (*text == '#') {
			text += strcspn(text, "\n");
			continue;
		}
		if (strchr(WORD_ENDS, *text)) {
			chained = strchr("&|", *text) || (chained && !strchr("\n;", *text));
			first |= !strchr(" \t", *text);
			text++;
			continue;
		}
		*buffer = '\0';
		text = read_word(variable, text, &word);
		if (assigns) {
			memcpy(value, buffer + strlen(assignment),
			       word.length - strlen(assignment) + 1);
			variable->value = value;
			variable->file = file;
			variable->unknown = word.unknown || chained || depth > 0;
		} else if (first && word.length < sizeof(" while ")) {
			const char *spaced = pool_format(" %s ", buffer);

			depth += !!strstr(" if case for while until ", spaced) -
				 !!strstr(" fi esac done ", spaced);
		}
		first = !strcmp(buffer, "then") || !strcmp(buffer, "else") || !strcmp(buffer, "do");
	}
}
