/* SPDX-License-Identifier: MIT */
/* Finds the known messages in a stream of any size, and hands their lines to the analysis. */
#ifndef TRACE_SCANNER_H
#define TRACE_SCANNER_H

#include "analysis.h"

/* The least that scanner_space() offers. */
#define SCANNER_READ_SIZE	((size_t)128 * 1024)

struct scanner;

/* NULL if memory is short. */
struct scanner *scanner_create(struct analysis *analysis);
/* Where the caller puts the next bytes, before it calls scanner_add(). */
char *scanner_space(struct scanner *scanner);
void scanner_add(struct scanner *scanner, size_t size);
/* Ends the analysis, and frees @scanner. */
void scanner_finish(struct scanner *scanner);

#endif
