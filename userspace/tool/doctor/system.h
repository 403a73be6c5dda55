/* SPDX-License-Identifier: MIT */
/* Reading the system as any user may. Every path is a printf format. */
#ifndef DOCTOR_SYSTEM_H
#define DOCTOR_SYSTEM_H

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>

#define FORMAT(at)	__attribute__((format(printf, at, (at) + 1)))
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define PHRASE_SIZE	1024

/* A string that is passed by value. What does not fit is cut off; "" stands for nothing. */
struct phrase {
	char text[PHRASE_SIZE];
};

FORMAT(1) struct phrase phrase(const char *format, ...);
/* Puts @separator first, unless @list is empty. */
FORMAT(3) void append(struct phrase *list, const char *separator, const char *format, ...);
/* One word for the shell. */
struct phrase shell_word(const char *text);

FORMAT(1) bool exists(const char *path, ...);
/* Up to the first newline or NUL. */
FORMAT(1) struct phrase first_line(const char *path, ...);
/* The first line that matches the extended regular expression; a NUL ends a line if @nul. */
FORMAT(3) struct phrase matching_line(const char *pattern, bool nul, const char *path, ...);
/* The last component of a symbolic link's target. */
FORMAT(1) struct phrase link_name(const char *path, ...);
/* The first cell of a device tree property, or 0. */
FORMAT(1) uint32_t first_cell(const char *path, ...);
/* Takes wildcards and braces. The caller calls globfree(). */
FORMAT(1) glob_t find_paths(const char *path, ...);
/* The first of the files @paths that has such a line. */
struct phrase file_with_line(const char *pattern, const char *paths);

/* One field of a module's file, which may be compressed. */
struct phrase module_field(const char *file, const char *field);
bool in_container(void);

#endif
