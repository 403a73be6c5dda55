/* SPDX-License-Identifier: MIT */
/*
 * Runs a command under a seccomp filter that holds some of its ioctls until we answer them. That
 * covers all of its threads and descendants, however they are linked.
 */
#ifndef CAPTURE_INTERCEPT_H
#define CAPTURE_INTERCEPT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One ioctl of the command. */
struct call {
	int listener;
	uint64_t id;
	pid_t thread;
	int fd;
	uint32_t request;
	uint64_t argument;
};

/* What a handler returns to leave the ioctl to the kernel. */
#define CALL_PASSED_ON	1

/* Returns CALL_PASSED_ON, or the ioctl's result: 0 or a negative errno. */
typedef int call_handler(void *context, const struct call *call);

struct interception {
	char **command;
	call_handler *handle;
	void *context;
	/* Set by intercept(). */
	int exit_status;
	/* A signal ended the wait for processes that the command left behind. */
	bool abandoned;
};

/* Returns when the command and its descendants have ended, or complains and returns false. */
bool intercept(struct interception *run);

/* call.c. Returns our own descriptor for the caller's @fd, or a negative errno. */
int call_get_fd(const struct call *call, int fd);
bool call_read(const struct call *call, uint64_t address, void *bytes, size_t size);
bool call_write(const struct call *call, uint64_t address, void *bytes, size_t size);
/* False once the caller has been killed. */
bool call_is_waiting(const struct call *call);

bool is_same_file(int own_fd, pid_t process, int fd);

#endif
