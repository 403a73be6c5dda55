// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <rocket_accel.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/process.h"
#include "../common/status.h"
#include "intercept.h"

#define ARM32_IOCTL		54
/* The type and number of a request, without its size and direction. */
#define REQUEST_MASK		0xffff

#define LOAD(field)	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP(value, if_equal, otherwise) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, otherwise)
#define ALLOW		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define HOLD(request) \
	SKIP((request) & REQUEST_MASK, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

static struct sock_filter filter[] = {
	LOAD(arch),
	SKIP(AUDIT_ARCH_ARM, 0, 2),
	LOAD(nr),
	SKIP(ARM32_IOCTL, 3, 2),
	LOAD(nr),
	SKIP(SYS_ioctl, 1, 0),
	ALLOW,
	LOAD(args[1]),
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, REQUEST_MASK),
	HOLD(DRM_IOCTL_GEM_CLOSE),
	HOLD(DRM_IOCTL_PRIME_FD_TO_HANDLE),
	HOLD(DRM_IOCTL_ROCKET_CREATE_BO),
	HOLD(DRM_IOCTL_ROCKET_PREP_BO),
	HOLD(DRM_IOCTL_ROCKET_SUBMIT),
	HOLD(DRM_IOCTL_ROCKET_EXEC),
	HOLD(DRM_IOCTL_ROCKET_MATMUL),
	ALLOW,
};

struct launch {
	char **command;
	struct held_signals signals;
	int listener;
	pid_t child;
	int error;
};

static int install_filter(void)
{
	struct sock_fprog program = { COUNT(filter), filter };

	/* A signal must not restart an ioctl whose job we have already run. */
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			    SECCOMP_FILTER_FLAG_NEW_LISTENER |
			    SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
			    &program);
}

/* A filter binds only the thread that installs it, and that thread's children. */
static void *launch_filtered(void *argument)
{
	struct launch *launch = argument;

	launch->listener = install_filter();
	if (launch->listener < 0 && errno == EACCES && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		launch->listener = install_filter();
	if (launch->listener < 0) {
		launch->error = errno;
		return NULL;
	}

	launch->error = spawn_command(&launch->child, launch->command, &launch->signals);
	return NULL;
}

static int launch_from_thread(struct launch *launch)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, launch_filtered, launch) ?:
	       pthread_join(thread, NULL) ?: launch->error;
}

static void answer_call(const struct interception *run, int listener)
{
	struct seccomp_notif_resp answer = { 0 };
	struct seccomp_notif held = { 0 };
	int result;

	/* Either ioctl fails if the caller has gone meanwhile. */
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &held))
		return;
	result = run->handle(run->context, &(struct call){
		listener, held.id, (pid_t)held.pid, (int)held.data.args[0],
		(uint32_t)held.data.args[1], held.data.args[2]
	});
	answer.id = held.id;
	if (result == CALL_PASSED_ON)
		answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else
		answer.error = result;
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

/* Returns whether to go on waiting. @child becomes 0 when it has ended. */
static bool take_signal(struct interception *run, int signals, pid_t *child)
{
	struct signalfd_siginfo signal;
	int status;
	pid_t ended;

	if (read(signals, &signal, sizeof(signal)) != sizeof(signal))
		return true;
	if (asks_to_end((int)signal.ssi_signo)) {
		if (*child)
			pass_signal_on(*child, (int)signal.ssi_signo, signal.ssi_code);
		run->abandoned = !*child;
		return !run->abandoned;
	}

	while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
		if (ended != *child)
			continue;
		run->exit_status = shell_status(status);
		*child = 0;
	}
	return !ended;
}

bool intercept(struct interception *run)
{
	struct launch launch = { .command = run->command, .listener = -1 };
	struct pollfd events[] = { { .events = POLLIN }, { .events = POLLIN } };
	struct pollfd *calls = &events[0], *signals = &events[1];
	int err;

	hold_signals(&launch.signals);
	/* A script's & makes us ignore these, but the command may have handlers for them. */
	sigaddset(&launch.signals.held, SIGINT);
	sigaddset(&launch.signals.held, SIGQUIT);
	sigprocmask(SIG_BLOCK, &launch.signals.held, NULL);
	signals->fd = signalfd(-1, &launch.signals.held, SFD_CLOEXEC);
	/* Orphans stay our descendants, which Yama asks of those whose memory we read. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);

	err = signals->fd < 0 ? errno : launch_from_thread(&launch);
	if (err) {
		complain(STATUS_FAILED, launch.listener < 0 ?
			 "cannot watch the ioctls of '%s' through seccomp: %s" :
			 "cannot run '%s': %s",
			 run->command[0], strerror(err));
		return false;
	}

	calls->fd = launch.listener;
	for (;;) {
		if (poll(events, COUNT(events), -1) < 0)
			continue;
		if (signals->revents && !take_signal(run, signals->fd, &launch.child))
			return true;
		if (calls->revents & POLLIN)
			answer_call(run, calls->fd);
		else if (calls->revents & POLLHUP)
			calls->fd = -1;
	}
}
