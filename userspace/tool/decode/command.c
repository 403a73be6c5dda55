// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../trace/trace.h"
#include "show.h"

struct options {
	const char *path;
	const char *stalled;
	bool brief;
	bool catalogue;
	bool help;
};

static const char help[] =
	"Usage: rkaccel trace decode FILE|- [--stalled TASK] [--brief] [--json]\n"
	"       rkaccel trace decode --traps [--json]\n\n"
	"Prints a regcmd buffer, a devcoredump or a register snapshot with the names of\n"
	"registers and fields, marks the task that stalled, and flags known traps. A regcmd\n"
	"may be binary, or hex words from a log, a C array, xxd, hexdump or od.\n\n"
	"  --stalled TASK  mark this task of a regcmd buffer, counting from 0\n"
	"  --brief         leave out the words\n"
	"  --traps         list the traps, and what words cannot show of them\n"
	"  --json          print one JSON object\n\n"
	"Exit status: 0 no trap, 1 a trap or a failed job, 2 bad arguments or input.";

static enum status parse_options(int argc, char **argv, struct options *options)
{
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")) {
			options->help = true;
		} else if (!strcmp(argv[i], "--brief")) {
			options->brief = true;
		} else if (!strcmp(argv[i], "--traps")) {
			options->catalogue = true;
		} else if (!strcmp(argv[i], "--stalled")) {
			if (++i == argc)
				return complain(STATUS_USAGE, "--stalled needs a value");
			options->stalled = argv[i];
		} else if (argv[i][0] == '-' && argv[i][1]) {
			if (strcmp(argv[i], "--json"))
				return complain(STATUS_USAGE, "decode has no option %s", argv[i]);
		} else if (options->path) {
			return complain(STATUS_USAGE, "decode takes one file, not also '%s'",
					argv[i]);
		} else {
			options->path = argv[i];
		}
	}
	if (!options->help && options->catalogue == !!options->path)
		return complain(STATUS_USAGE,
				"decode takes either a file, - for standard input, or --traps");
	return STATUS_OK;
}

/* Reads one byte past the limit at most, so that an endless input ends. Sets errno on failure. */
static struct listing *read_file(const char *path)
{
	bool named = strcmp(path, "-");
	FILE *file = named ? fopen(path, "rbe") : stdin;
	struct listing *listing = NULL;
	char *data;
	int error;

	if (!file)
		return NULL;
	data = malloc(LISTING_MAX_BYTES + 1);
	if (data) {
		size_t size = fread(data, 1, LISTING_MAX_BYTES + 1, file);

		if (!ferror(file))
			listing = listing_read(data, size);
	}
	error = errno;
	free(data);
	if (named)
		fclose(file);
	errno = error;
	return listing;
}

static enum status mark_task(struct listing *listing, const char *text)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (listing->kind != LISTING_REGCMD)
		return complain(STATUS_USAGE, "--stalled is for a regcmd buffer, not a %s",
				show_kind(listing->kind));
	if (!isdigit((unsigned char)*text) || *end || number >= listing->task_count)
		return complain(STATUS_USAGE, "--stalled must be a task from 0 to %u, not '%s'",
				listing->task_count - 1, text);
	listing->failed = true;
	listing->failed_task = number;
	return STATUS_OK;
}

static enum status decode(struct listing *listing, const struct options *options)
{
	bool trapped;

	if (*listing->error)
		return complain(STATUS_USAGE, "cannot decode '%.200s': %s", options->path,
				listing->error);
	if (options->stalled && mark_task(listing, options->stalled))
		return STATUS_USAGE;
	trapped = (json_output ? show_listing_json : show_listing)(listing, !options->brief);
	return trapped || listing_shows_failure(listing) ? STATUS_FAILED : STATUS_OK;
}

enum status decode_command(int argc, char **argv)
{
	struct options options = { 0 };
	struct listing *listing;
	enum status status = parse_options(argc, argv, &options);

	if (status)
		return status;
	if (options.help) {
		puts(help);
		return STATUS_OK;
	}
	if (!options.path) {
		(json_output ? show_catalogue_json : show_catalogue)();
		return STATUS_OK;
	}
	listing = read_file(options.path);
	if (!listing)
		return complain(STATUS_USAGE, "cannot read '%.200s': %s", options.path,
				strerror(errno));
	status = decode(listing, &options);
	listing_free(listing);
	return status;
}
