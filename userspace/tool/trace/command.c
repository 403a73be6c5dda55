// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "../tool.h"
#include "trace.h"

static const struct subcommand {
	const char *name;
	const char *arguments;
	const char *summary;
	enum status (*run)(int argc, char **argv);
} subcommands[] = {
	/* Each has a man page, rkaccel-trace-NAME.1. */
	{ "record", "[--output FILE] [--buffer KIB] -- COMMAND...",
	  "measure use, waits and latencies while a command runs", record_command },
	{ 0 },
};

static void usage(void)
{
	const struct subcommand *sub;

	puts("Usage: rkaccel trace [FILE|-] [--json]");
	for (sub = subcommands; sub->name; sub++)
		printf("       rkaccel trace %s %s\n", sub->name, sub->arguments);
	putchar('\n');
	for (sub = subcommands; sub->name; sub++)
		printf("  %-9s %s\n", sub->name, sub->summary);
}

enum status trace_command(int argc, char **argv)
{
	for (const struct subcommand *sub = subcommands; argc > 1 && sub->name; sub++)
		if (!strcmp(argv[1], sub->name))
			return sub->run(argc - 1, argv + 1);
	if (argc > 1 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))) {
		usage();
		return STATUS_OK;
	}
	return complain(STATUS_USAGE, "see rkaccel trace --help");
}
