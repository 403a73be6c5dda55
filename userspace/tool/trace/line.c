// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "../common/text.h"
#include "line.h"

#define ADDRESS_DIGITS	8
#define US_DIGITS	6
#define MOST_S_DIGITS	10
/* A core's IOMMU lies in the same 64 KiB as the core. */
#define UNIT_MASK	(~INT64_C(0xffff))

const uint8_t digit_values[UINT8_MAX + 1] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	['a'] = 11, 12, 13, 14, 15, 16,
	['A'] = 11, 12, 13, 14, 15, 16,
};

static const struct device npus[] = {
	{ UNIT_NPU, 0xfdab0000, 0, NULL },
	{ UNIT_NPU, 0xfdac0000, 1, NULL },
	{ UNIT_NPU, 0xfdad0000, 2, NULL },
	{ UNIT_NPU, 0xfde40000, 0, "RK3566 or RK3568" },
	{ UNIT_NPU, 0x27700000, UNKNOWN, "RK3576" },
};

static bool is_address(const char *text)
{
	for (int i = 0; i < ADDRESS_DIGITS; i++)
		if (!digit_values[(uint8_t)text[i]])
			return false;
	return true;
}

struct device line_device(const struct line *line)
{
	struct device device = { UNIT_UNNAMED, UNKNOWN, UNKNOWN, NULL };
	const char *dot = line->phrase;

	while ((dot = memrchr(line->start, '.', dot - line->start))) {
		if (dot - line->start < ADDRESS_DIGITS || !islower((uint8_t)dot[1]) ||
		    !is_address(dot - ADDRESS_DIGITS))
			continue;
		device.address = strtoll(dot - ADDRESS_DIGITS, NULL, 16);
		device.unit = has_prefix(dot, ".npu") ? UNIT_NPU : UNIT_OTHER;
		for (size_t i = 0; i < COUNT(npus); i++)
			if ((device.address & UNIT_MASK) == npus[i].address)
				return npus[i];
		break;
	}
	return device;
}

/* As in "[    9.100000]", or in ftrace's "9.100000:". */
static int64_t seconds_around(const char *start, const char *dot)
{
	const char *first = dot, *end = dot + 1;
	int64_t fraction = read_number(&end);

	if (end - dot != US_DIGITS + 1 || (*end != ']' && *end != ':'))
		return UNKNOWN;
	while (first > start && first[-1] >= '0' && first[-1] <= '9')
		first--;
	/* dmesg -H and -d print differences, and a time of day has its own reader. */
	if (first == dot || dot - first > MOST_S_DIGITS ||
	    (first > start && first[-1] != ' ' && first[-1] != '['))
		return UNKNOWN;
	return read_number(&first) * US_PER_S + fraction;
}

/* /dev/kmsg: "priority,sequence,microseconds,flags;" */
static int64_t record_time(const char *at)
{
	int64_t value = UNKNOWN;

	for (int field = 0; field < 3; field++) {
		value = read_number(&at);
		if (value == UNKNOWN || *at++ != ',')
			return UNKNOWN;
	}
	return value;
}

int64_t line_uptime(const struct line *line)
{
	const char *dot = line->start;

	for (; (dot = memchr(dot, '.', line->phrase - dot)); dot++) {
		int64_t time = seconds_around(line->start, dot);

		if (time != UNKNOWN)
			return time;
	}
	return record_time(line->start);
}

static int64_t time_of_day(const char *at)
{
	int64_t seconds = 0;

	for (int field = 0; field < 3; field++, at += strlen("00:")) {
		if (!isdigit((uint8_t)at[0]) || !isdigit((uint8_t)at[1]) ||
		    (field < 2 && at[2] != ':'))
			return UNKNOWN;
		seconds = (seconds * 6 + at[0] - '0') * 10 + at[1] - '0';
	}
	return seconds * US_PER_S;
}

int64_t line_time(const struct line *line)
{
	int64_t time = line_uptime(line);

	for (const char *at = line->start; time == UNKNOWN && at < line->phrase; at++)
		time = time_of_day(at);
	return time;
}

int64_t line_number(const struct line *line, const char *label)
{
	const char *at = line->phrase;

	return next_number(&at, label);
}

void line_word(const struct line *line, const char *label, const char *stops, char *word)
{
	const char *at = line->phrase;

	if (!skip_label(&at, label))
		at = "";
	snprintf(word, NAME_SIZE, "%.*s", (int)strcspn(at, stops), at);
}
