// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "../common/status.h"
#include "child.h"

int child_start(struct child *child, char **argv)
{
	int err = spawn_command(&child->pid, argv, &child->signals);

	if (!err)
		return 0;
	complain(STATUS_FAILED, "cannot run '%s': %s", argv[0], strerror(err));
	return err == ENOENT ? SHELL_NOT_FOUND : SHELL_CANNOT_RUN;
}

bool child_ended(struct child *child, long ns)
{
	siginfo_t sender;
	int number = sigtimedwait(&child->signals.held, &sender,
				  &(struct timespec){ .tv_nsec = ns });
	int status;

	if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status = shell_status(status);
		return true;
	}
	if (number < 0 || !asks_to_end(number))
		return false;
	if (child->asked_to_end) {
		child->status = SHELL_SIGNALLED + number;
		return true;
	}
	child->asked_to_end = true;
	pass_signal_on(child->pid, number, sender.si_code);
	return false;
}
