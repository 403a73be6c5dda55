// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "../common/base.h"
#include "bench.h"

/* A dash if the section lacks the figure. */
static void print_cell(struct json_object *group, const char *key, double unit, int decimals)
{
	struct json_object *figure = json_object_object_get(group, key);

	if (figure)
		printf(" %11.*f", decimals, json_object_get_double(figure) / unit);
	else
		printf(" %11s", "-");
}

static void print_section(const char *name, struct json_object *section)
{
	struct json_object *counts = json_object_object_get(section, "counts");
	struct json_object *times = json_object_object_get(section, "times");

	printf("%-15s", name);
	print_cell(times, "elapsed_ns", NS_PER_US, 1);
	print_cell(times, "busy_ns", NS_PER_US, 1);
	print_cell(section, "clock_hz", HZ_PER_MHZ, 0);
	print_cell(counts, "interrupts", 1, 1);
	print_cell(counts, "context_switches", 1, 1);
	putchar('\n');

	json_object_object_foreach(counts, key, value) {
		if (strcmp(key, "interrupts") != 0 && strcmp(key, "context_switches") != 0)
			printf("  %-25s %11.1f\n", key, json_object_get_double(value));
	}
}

void bench_print(struct json_object *report)
{
	struct json_object *sections = json_object_object_get(report, "sections");

	if (!json_object_object_length(sections))
		return;
	printf("Driver: %s\n%-15s %11s %11s %11s %11s %11s\n",
	       json_object_get_string(json_object_object_get(report, "driver")), "Section",
	       "Time, us", "Busy, us", "Clock, MHz", "Interrupts", "Switches");
	json_object_object_foreach(sections, name, section)
		print_section(name, section);
}
