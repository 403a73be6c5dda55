// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/json-output.h"
#include "../common/number.h"
#include "../common/options.h"
#include "../trace/trace.h"
#include "show.h"

struct options {
	const char *path;
	const char *stalled;
	bool brief;
	bool catalogue;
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
	uint64_t number;

	if (listing->kind != LISTING_REGCMD)
		return complain(STATUS_USAGE, "--stalled is for a regcmd buffer, not a %s",
				show_kind(listing->kind));
	if (!read_unsigned(text, listing->task_count - 1, &number))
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
		return complain(STATUS_USAGE, "cannot decode '%s': %s", options->path,
				listing->error);
	if (options->stalled && mark_task(listing, options->stalled))
		return STATUS_USAGE;
	trapped = (json_output ? show_listing_json : show_listing)(listing, !options->brief);
	return trapped || listing_shows_failure(listing) ? STATUS_FAILED : STATUS_OK;
}

enum status decode_command(int argc, char **argv)
{
	struct options options = { 0 };
	const struct command_option known[] = {
		{ "stalled", .text = &options.stalled },
		{ "brief", .flag = &options.brief },
		{ "traps", .flag = &options.catalogue },
		{ 0 },
	};
	struct command_line line = { "trace decode", help, .options = known };
	struct listing *listing;
	enum status status;

	if (!read_command_line(&line, argc, argv))
		return line.status;
	if (line.operand_count > 1)
		return complain(STATUS_USAGE, "decode takes one file, not also '%s'",
				line.operands[1]);
	options.path = *line.operands;
	if (options.catalogue == !!options.path)
		return complain(STATUS_USAGE,
				"decode takes either a file, - for standard input, or --traps");

	if (!options.path) {
		(json_output ? show_catalogue_json : show_catalogue)();
		return STATUS_OK;
	}
	listing = read_file(options.path);
	if (!listing)
		return complain(STATUS_USAGE, "cannot read '%s': %s", options.path, strerror(errno));
	status = decode(listing, &options);
	listing_free(listing);
	return status;
}
