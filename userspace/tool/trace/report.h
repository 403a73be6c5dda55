/* SPDX-License-Identifier: MIT */
/* From an analysis to words. The text for the terminal is made from the JSON. */
#ifndef TRACE_REPORT_H
#define TRACE_REPORT_H

#include <stdio.h>

#include "../common/json-output.h"
#include "../common/status.h"
#include "../common/text.h"
#include "analysis.h"
#include "run.h"

#define REPORT_VERSION	1
/* The interrupt status bits that have a known meaning. */
#define EVENT_BITS	0x3fff

struct explanation {
	const char *name;
	bool is_fault, settled, has_suspect;
	struct phrase what, cause, advice;
};

/* explain.c */
void explain(const struct analysis *analysis, const struct incident *finding,
	     struct explanation *out);

/* words.c. Each gives "" where the log does not say. */
struct phrase cores_text(unsigned int cores);
struct phrase duration_text(int64_t us);
struct phrase job_text(const struct incident *finding);
struct phrase previous_text(const struct incident *finding);
struct phrase interrupt_bits_text(int64_t bits);
void add_status(struct json_object *list, const struct incident *finding);
void add_consequences(struct json_object *list, const struct incident *finding);

FORMAT(2) void add_sentence(struct json_object *list, const char *format, ...);
/* These leave the key out for NULL, "" and UNKNOWN. */
void put_known_text(struct json_object *object, const char *key, const char *text);
void put_known_number(struct json_object *object, const char *key, int64_t value);

/* report.c. Sets the exit status. */
struct json_object *report_create(struct analysis *analysis, enum status *status);

/* compare.c. Shows at most @most differences. NULL if memory is short. */
struct json_object *compare(const struct run *good, const struct run *bad, size_t most);

/* print.c */
void print_report(FILE *out, struct json_object *report);
void print_comparison(FILE *out, struct json_object *comparison);

#endif
