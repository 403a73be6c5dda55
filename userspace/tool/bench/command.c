// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <string.h>

#include "../figures.h"
#include "meter.h"

#define MAX_REPEATS	1000
#define HZ_PER_MHZ	1e6

static const char usage[] =
	"Usage: rkaccel bench [job|batch|fp16|int8|cache]... [OPTION...]\n\n"
	"Times the NPU and its driver, this one or mainline's, and checks every result.\n\n"
	"  job     a warm job of one tiny task, from submit to wake, on the first and last CPU\n"
	"  batch   256 fp16 products of 1x1024x1024, as one batch\n"
	"  fp16    512x4096x4096, on all cores and on one\n"
	"  int8    128x1024x8192, on all cores and on one\n"
	"  cache   cache maintenance for one row of a 64 MiB buffer\n\n"
	"  --repeats COUNT  report the fastest of so many runs (default 5)\n"
	"  --hook LIBRARY   call it around each measured section, and report its counters\n"
	"  --device PATH    the device node (default: the first NPU)\n"
	"  --json           print one JSON object\n";

/* A dash if the section lacks the figure. */
static void print_cell(FILE *stream, struct json_object *group, const char *key, double unit,
		       int decimals)
{
	struct json_object *figure = json_object_object_get(group, key);

	if (figure)
		fprintf(stream, " %11.*f", decimals, json_object_get_double(figure) / unit);
	else
		fprintf(stream, " %11s", "-");
}

static void print_section(FILE *stream, const char *name, struct json_object *section)
{
	struct json_object *counts = json_object_object_get(section, "counts");
	struct json_object *times = json_object_object_get(section, "times");

	fprintf(stream, "%-15s", name);
	print_cell(stream, times, "elapsed_ns", NS_PER_US, 1);
	print_cell(stream, times, "busy_ns", NS_PER_US, 1);
	print_cell(stream, section, "clock_hz", HZ_PER_MHZ, 0);
	print_cell(stream, counts, "interrupts", 1, 1);
	print_cell(stream, counts, "context_switches", 1, 1);
	fputc('\n', stream);

	json_object_object_foreach(counts, key, value) {
		if (strcmp(key, "interrupts") != 0 && strcmp(key, "context_switches") != 0)
			fprintf(stream, "  %-25s %11.1f\n", key, json_object_get_double(value));
	}
}

void bench_print(FILE *stream, struct json_object *report)
{
	struct json_object *sections = json_object_object_get(report, "sections");

	if (!json_object_object_length(sections))
		return;
	fprintf(stream, "Driver: %s\n%-15s %11s %11s %11s %11s %11s\n",
		json_object_get_string(json_object_object_get(report, "driver")), "Section",
		"Time, us", "Busy, us", "Clock, MHz", "Interrupts", "Switches");
	json_object_object_foreach(sections, name, section)
		print_section(stream, name, section);
}

static enum status parse(int argc, char **argv, struct bench_options *chosen, bool *help)
{
	static const struct option options[] = {
		{ "repeats", required_argument, NULL, 'r' },
		{ "hook", required_argument, NULL, 'k' },
		{ "device", required_argument, NULL, 'd' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == '?' || option == ':')
			return complain(STATUS_USAGE, "'%s' is unknown or lacks its value",
					argv[optind - 1]);
		if (option == 'r' && parse_number("--repeats", optarg, MAX_REPEATS,
						  &chosen->repeats))
			return STATUS_USAGE;
		if (option == 'k')
			chosen->hook = optarg;
		if (option == 'd')
			chosen->device_path = optarg;
		*help |= option == 'h';
	}
	for (int i = optind; i < argc; i++) {
		if (!bench_find_row(argv[i]))
			return complain(STATUS_USAGE, "there is no row '%s'; see --help", argv[i]);
		chosen->rows |= bench_find_row(argv[i]);
	}
	return STATUS_OK;
}

enum status bench_command(int argc, char **argv)
{
	struct bench_options options = { 0 };
	struct json_object *report, *error;
	bool help = false;
	enum status status = parse(argc, argv, &options, &help);

	if (!status && help)
		fputs(usage, stdout);
	if (status || help)
		return status;

	report = bench_run(&options);
	error = json_object_object_get(report, "error");
	status = error ? STATUS_FAILED : STATUS_OK;
	if (json_output) {
		print_json(report);
		return status;
	}
	bench_print(stdout, report);
	if (error)
		complain(status, "%s", json_object_get_string(error));
	json_object_put(report);
	return status;
}
