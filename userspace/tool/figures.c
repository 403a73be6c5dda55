// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <time.h>

#include "doctor/system.h"
#include "figures.h"

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part * PERCENT / (double)whole : 0;
}

void put_count(struct json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_object_new_uint64(count));
}

void put_figure(struct json_object *object, const char *key, double figure)
{
	json_object_object_add(object, key, isnan(figure) ? NULL :
			       json_object_new_double_s(figure, phrase("%.3f", figure).text));
}

void put_text(struct json_object *object, const char *key, const char *text)
{
	char escaped[PHRASE_SIZE * ESCAPE_SIZE];

	escape_text(escaped, phrase("%s", text).text);
	json_object_object_add(object, key, json_object_new_string(escaped));
}
