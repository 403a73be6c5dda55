/* SPDX-License-Identifier: MIT */
/* One line of a log, and reading values from it. Any part of a line may have been cut off. */
#ifndef TRACE_LINE_H
#define TRACE_LINE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define UNKNOWN		(-1)
#define CORES		3
#define US_PER_S	INT64_C(1000000)
#define NAME_SIZE	64
/* This much may be read past a line's NUL. */
#define LINE_SLACK	32

struct line {
	/* The first three point into one string. */
	const char *start;
	const char *phrase;
	const char *rest;
	/* The log goes on from here, over many lines, and @position counts the bytes before. */
	const char *following;
	size_t following_size;
	uint64_t position;
};

enum unit {
	UNIT_UNNAMED,
	UNIT_NPU,
	UNIT_OTHER,
};

/* The NPU, IOMMU or other unit in front of the message. */
struct device {
	enum unit unit;
	int64_t address;
	int core;
	/* NULL for an RK3588. */
	const char *soc;
};

struct device line_device(const struct line *line);
/* Microseconds since the boot, if the line has them. */
int64_t line_uptime(const struct line *line);
/* The same, or else the time of day. */
int64_t line_time(const struct line *line);
/* The number that follows the first @label in the message. */
int64_t line_number(const struct line *line, const char *label);
/* The text from the first @label in the message up to one of @stops, or "". */
void line_word(const struct line *line, const char *label, const char *stops, char *word);

/* A hexadecimal digit's value, plus 1. */
extern const uint8_t digit_values[UINT8_MAX + 1];

/* Reads a decimal or 0x number that is not negative, and moves @cursor past it. */
static inline int64_t read_number(const char **cursor)
{
	const char *digits = *cursor, *at;
	uint64_t value = 0;
	unsigned int digit;
	long most = 18;

	if (digits[0] == '0' && digits[1] == 'x') {
		most = 16;
		digits += 2;
		for (at = digits; (digit = digit_values[(uint8_t)*at]); at++)
			value = value << 4 | (digit - 1);
	} else {
		for (at = digits; (digit = (uint8_t)*at - '0') < 10; at++)
			value = value * 10 + digit;
	}
	*cursor = at;
	/* A pager puts '>' where it cuts a line. */
	if (at == digits || at - digits > most || value > INT64_MAX || *at == '>')
		return UNKNOWN;
	return (int64_t)value;
}

/* Moves @cursor past the next @label. Quick if that stands right there. */
static inline __attribute__((always_inline)) bool skip_label(const char **cursor, const char *label)
{
	const char *at = memcmp(*cursor, label, strlen(label)) ? strstr(*cursor, label) : *cursor;

	if (at)
		*cursor = at + strlen(label);
	return at;
}

static inline __attribute__((always_inline))
int64_t next_number(const char **cursor, const char *label)
{
	return skip_label(cursor, label) ? read_number(cursor) : UNKNOWN;
}

static inline int known_core(int64_t number)
{
	return number >= 0 && number < CORES ? (int)number : UNKNOWN;
}

#endif
