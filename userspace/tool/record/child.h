/* SPDX-License-Identifier: MIT */
/* The command that is recorded. */
#ifndef RECORD_CHILD_H
#define RECORD_CHILD_H

#include <stdbool.h>

#include "../common/process.h"

struct child {
	pid_t pid;
	int status;		/* as a shell gives it */
	bool asked_to_end;
	/* Held to the program's end, so they only reach child_ended(). */
	struct held_signals signals;
};

/* A failure gives a shell's status for a command that is missing or does not run. */
int child_start(struct child *child, char **argv);
/* Waits for up to @ns. The first signal goes to the command, and a second gives up on it. */
bool child_ended(struct child *child, long ns);

#endif
