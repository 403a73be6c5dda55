/* SPDX-License-Identifier: MIT */
/* Times and shares, and putting them in JSON. */
#ifndef TOOL_FIGURES_H
#define TOOL_FIGURES_H

#include "tool.h"

#define NS_PER_US	1000
#define NS_PER_MS	1000000
#define NS_PER_S	1000000000
#define PERCENT		100

uint64_t monotonic_ns(void);
double percent_of(uint64_t part, uint64_t whole);

void put_count(struct json_object *object, const char *key, uint64_t count);
/* With three decimals; null for a NaN. */
void put_figure(struct json_object *object, const char *key, double figure);
/* With unprintable bytes escaped. */
void put_text(struct json_object *object, const char *key, const char *text);

#endif
