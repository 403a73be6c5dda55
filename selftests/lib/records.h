/* SPDX-License-Identifier: GPL-2.0-only */
/* What a failure leaves behind: lines in the kernel's log, and devcoredumps. */
#ifndef SELFTESTS_RECORDS_H
#define SELFTESTS_RECORDS_H

#include "accel.h"

#define NO_FIELD	UINT64_MAX

/* Gives the lines that the kernel has logged since the last call; the first gives none. */
const char *new_log_lines(void);

/* The only devcoredump, or "" if none appears soon. */
const char *dump_text(void);
void discard_dumps(void);

const char *whole_file(const char *path);
/* The line of @text from the first @part on, or "". */
const char *line_with(const char *text, const char *part);
unsigned int occurrences(const char *text, const char *part);
/* The number after the first "@key=" that follows a space or a newline, or NO_FIELD. */
uint64_t field_of(const char *text, const char *key);

#endif
