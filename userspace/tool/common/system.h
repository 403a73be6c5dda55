/* SPDX-License-Identifier: MIT */
/* Reading the system as any user may. Every path is a printf format. */
#ifndef COMMON_SYSTEM_H
#define COMMON_SYSTEM_H

#include <glob.h>
#include <stdint.h>

#include "text.h"

/* Where a file cannot be read, these give false, "" or 0. */
FORMAT(1) bool exists(const char *path, ...);
/* As much as fits, newlines too. */
FORMAT(1) struct phrase file_start(const char *path, ...);
/* Up to the first newline or NUL. */
FORMAT(1) struct phrase first_line(const char *path, ...);
/* The first line that matches the extended regular expression. */
FORMAT(2) struct phrase matching_line(const char *pattern, const char *path, ...);
/* The last component of a symbolic link's target. */
FORMAT(1) struct phrase link_name(const char *path, ...);
/* The first cell of a device tree property. */
FORMAT(1) uint32_t first_cell(const char *path, ...);

/* Takes wildcards and braces. The caller calls globfree(). */
FORMAT(1) glob_t find_paths(const char *path, ...);
/* The first of the files @paths that has such a line. */
struct phrase file_with_line(const char *pattern, const char *paths);

/* One field of a module's file, which may be compressed. */
struct phrase module_field(const char *file, const char *field);
uint64_t physical_memory(void);
bool in_container(void);

#endif
