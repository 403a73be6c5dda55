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
	{ "diff", "GOOD BAD [--all]", "compare two runs, or two snapshots", diff_command },
	/* Each of these has a man page, rkaccel-trace-NAME.1. */
	{ "record", "[--output FILE] [--buffer KIB] -- COMMAND...",
	  "measure use, waits and latencies while a command runs", record_command },
	{ "decode", "FILE|- [--stalled TASK] [--brief] [--traps]",
	  "name the registers of a regcmd or a dump, and flag known traps", decode_command },
	{ "capture", "[--output DIRECTORY] -- COMMAND...",
	  "save the jobs of a command, with their buffers", capture_command },
	{ "replay", "DIRECTORY [--core N] [--jobs LIST]",
	  "run captured jobs again, and compare their outputs", replay_command },
	{ 0 },
};

void trace_usage(void)
{
	const struct subcommand *sub;

	puts("Usage: rkaccel trace [FILE|-] [--json]");
	for (sub = subcommands; sub->name; sub++)
		printf("       rkaccel trace %s %s\n", sub->name, sub->arguments);
	puts("\nExplains what a kernel log or an ftrace text says about the NPU. Without FILE it\n"
	     "reads standard input or, if that is a terminal, this machine's kernel log.\n");
	for (sub = subcommands; sub->name; sub++)
		printf("  %-9s %s\n", sub->name, sub->summary);
	puts("\n  --json    print one JSON object\n\n"
	     "Exit status: 0 no fault, 1 a fault, 2 no NPU evidence or unreadable input.");
}

enum status trace_command(int argc, char **argv)
{
	for (const struct subcommand *sub = subcommands; argc > 1 && sub->name; sub++)
		if (!strcmp(argv[1], sub->name))
			return sub->run(argc - 1, argv + 1);
	return analyse_command(argc, argv);
}
