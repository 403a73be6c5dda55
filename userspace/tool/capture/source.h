/* SPDX-License-Identifier: MIT */
/* Reads the files of a capture, which may be hand-edited or come from anyone. */
#ifndef CAPTURE_SOURCE_H
#define CAPTURE_SOURCE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "../common/base.h"
#include "format.h"

struct source {
	const char *directory, *name;
	FILE *file;
	uint32_t line_number;
	/* It has complained. */
	bool failed;
	char line[MAX_LINE_BYTES + 1];
};

/* Opens only a plain file that lies in @directory itself. Returns a descriptor, or sets @why. */
int open_inside(int directory, const char *name, uint64_t *size, const char **why);

/* Returns NULL, or why the file that @source names cannot be read. */
const char *source_open(struct source *source, int directory);
/* The next line that says something, without comment and outer blanks. NULL at an end or error. */
char *source_next(struct source *source);
/* Complains with the file and line, and returns false. */
FORMAT(2) bool source_error(struct source *source, const char *format, ...);

#endif
