// SPDX-License-Identifier: MIT
/* Text to and from the user. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tool.h"

#define MESSAGE_SIZE	512

bool json_output;

void print_json(struct json_object *object)
{
	puts(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PRETTY |
						    JSON_C_TO_STRING_SPACED |
						    JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
}

char *escape_text(char *escaped, const char *text)
{
	char *end = escaped;

	*end = '\0';
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		end += snprintf(end, ESCAPE_SIZE, isprint(*byte) ? "%c" : "\\x%02x", *byte);
	return escaped;
}

enum status complain(enum status status, const char *format, ...)
{
	char raw[MESSAGE_SIZE], message[MESSAGE_SIZE * ESCAPE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	escape_text(message, raw);

	fprintf(stderr, "rkaccel: %s\n", message);
	if (json_output) {
		struct json_object *object = json_object_new_object();

		json_object_object_add(object, "passed", json_object_new_boolean(false));
		json_object_object_add(object, "error", json_object_new_string(message));
		print_json(object);
	}
	return status;
}

enum status parse_number(const char *name, const char *text, uint32_t most, uint32_t *value)
{
	bool hex = text[0] == '0' && text[1] == 'x';
	char *end;
	unsigned long long number = strtoull(text, &end, hex ? 16 : 10);

	if (!isdigit((unsigned char)*text) || *end || number < 1 || number > most)
		return complain(STATUS_USAGE, "%s must be a number from 1 to %u, not '%s'", name,
				most, text);
	*value = (uint32_t)number;
	return STATUS_OK;
}
