/* SPDX-License-Identifier: MIT */
/* The command that is recorded, and the signals that would end us before we have cleaned up. */
#ifndef RECORD_CHILD_H
#define RECORD_CHILD_H

#include <signal.h>

#include "../tool.h"

struct child {
	pid_t pid;
	int status;		/* as a shell gives it */
	bool asked_to_end;
	sigset_t held;
	sigset_t usual;
};

/* From here to the program's end, those signals only reach child_ended(). */
void child_hold_signals(struct child *child);
/* A failure gives a shell's status for a command that is missing or does not run. */
int child_start(struct child *child, char **argv);
/* Waits for up to @ns. The first signal goes to the command, and a second gives up on it. */
bool child_ended(struct child *child, long ns);

#endif
