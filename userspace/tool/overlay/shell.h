/* SPDX-License-Identifier: MIT */
/* Reads a variable from settings that are meant for a shell, without running them. */
#ifndef SHELL_H
#define SHELL_H

struct shell_variable {
	const char *name;
	/* "" while it is not set. */
	const char *value;
	/* The last file that assigned it. */
	const char *file;
	/* Only a shell could tell the value. */
	bool unknown;
};

/* Applies the assignments in @text, which is the contents of @file. */
void shell_read(struct shell_variable *variable, const char *file, const char *text);

#endif
