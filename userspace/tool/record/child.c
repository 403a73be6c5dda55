// SPDX-License-Identifier: MIT
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../doctor/system.h"
#include "child.h"

#define STATUS_CANNOT_RUN	126
#define STATUS_NOT_FOUND	127
#define STATUS_SIGNALLED	128

void child_hold_signals(struct child *child)
{
	static const int ending[] = {
		SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXFSZ,
	};
	struct sigaction action;

	sigemptyset(&child->held);
	/* One that is ignored, as under nohup, stays so. */
	for (size_t i = 0; i < COUNT(ending); i++)
		if (!sigaction(ending[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&child->held, ending[i]);
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&child->held, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child->held, &child->usual);
}

int child_start(struct child *child, char **argv)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &child->usual);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (json_output)
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	err = posix_spawnp(&child->pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	if (!err)
		return 0;
	complain(STATUS_FAILED, "cannot run '%s': %s", argv[0], strerror(err));
	return err == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

bool child_ended(struct child *child, long ns)
{
	siginfo_t sender;
	int number = sigtimedwait(&child->held, &sender, &(struct timespec){ .tv_nsec = ns });
	int status;

	if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->status = WIFEXITED(status) ? WEXITSTATUS(status) :
						    STATUS_SIGNALLED + WTERMSIG(status);
		return true;
	}
	/* The last two come of our own writing, whose failure is reported at the end. */
	if (number < 0 || number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ)
		return false;
	if (child->asked_to_end) {
		child->status = STATUS_SIGNALLED + number;
		return true;
	}
	child->asked_to_end = true;
	/* A terminal's keys have reached the command too. */
	if (sender.si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT))
		kill(child->pid, number);
	return false;
}
