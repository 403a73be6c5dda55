// SPDX-License-Identifier: MIT
/* Reaching into the process whose ioctl is held. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "intercept.h"

/* PIDFD_THREAD, which the headers of older systems lack. Every kernel with the driver has it. */
#define PIDFD_OF_THREAD	O_EXCL

int call_get_fd(const struct call *call, int fd)
{
	int thread = (int)syscall(SYS_pidfd_open, call->thread, PIDFD_OF_THREAD), own;

	if (thread < 0)
		return -errno;
	own = (int)syscall(SYS_pidfd_getfd, thread, fd, 0);
	if (own < 0)
		own = -errno;
	close(thread);
	return own;
}

static bool transfer(const struct call *call, __typeof__(process_vm_readv) *move, uint64_t address,
		     void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
	struct iovec own = { bytes, size }, theirs = { (void *)(uintptr_t)address, size };

	return !size || move(call->thread, &own, 1, &theirs, 1, 0) == (ssize_t)size;
}

bool call_read(const struct call *call, uint64_t address, void *bytes, size_t size)
{
	return transfer(call, process_vm_readv, address, bytes, size);
}

bool call_write(const struct call *call, uint64_t address, void *bytes, size_t size)
{
	/* The thread's number may be somebody else's once it has gone. */
	return call_is_waiting(call) && transfer(call, process_vm_writev, address, bytes, size);
}

bool call_is_waiting(const struct call *call)
{
	return !ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id);
}

bool is_same_file(int own_fd, pid_t process, int fd)
{
	return !syscall(SYS_kcmp, getpid(), process, KCMP_FILE, own_fd, fd);
}
