// SPDX-License-Identifier: MIT
/* Finds who has the device open, and reads the keys of drm-usage-stats.rst from their fdinfo. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../doctor/system.h"
#include "top.h"

#define KIB_SHIFT	10
#define MIB_SHIFT	20

/* All of it, newlines too. */
static void read_start(char *text, size_t size, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	if (fd >= 0)
		close(fd);
}

/* 0 without such a line; sizes in bytes. */
static uint64_t value_of(const char *fdinfo, const char *key)
{
	const char *line = strstr(fdinfo, phrase("\n%s:", key).text);
	uint64_t value;
	char *unit;

	if (!line)
		return 0;
	value = strtoull(strchr(line, ':') + 1, &unit, 10);
	if (!strncmp(unit, " KiB", strlen(" KiB")))
		return value << KIB_SHIFT;
	return strncmp(unit, " MiB", strlen(" MiB")) ? value : value << MIB_SHIFT;
}

static const struct client *find_client(const struct sample *sample, uint64_t id)
{
	const struct client *clients = sample->clients.items;

	for (size_t i = 0; i < sample->clients.count; i++)
		if (clients[i].id == id)
			return &clients[i];
	return NULL;
}

/* A file that was duplicated or inherited counts once, for the lowest pid. */
static bool add_file(struct process *process, const char *fd, const struct sample *before,
		     struct sample *sample)
{
	const struct client *earlier;
	struct client *client;
	struct phrase fdinfo;
	uint64_t id;

	read_start(fdinfo.text, sizeof(fdinfo.text),
		   phrase("/proc/%d/fdinfo/%s", process->pid, fd).text);
	id = value_of(fdinfo.text, "drm-client-id");
	if (!id || find_client(sample, id))
		return true;
	client = list_extend(&sample->clients, sizeof(*client));
	if (!client)
		return false;
	*client = (struct client){ id, value_of(fdinfo.text, "drm-engine-npu") };

	earlier = find_client(before, id);
	process->busy_ns += client->busy_ns;
	if (!earlier || earlier->busy_ns < client->busy_ns)
		process->recent_ns += client->busy_ns - (earlier ? earlier->busy_ns : 0);
	process->memory += value_of(fdinfo.text, "drm-total-memory");
	return true;
}

/* Without asking a network file system, which may hang. */
static bool is_device(DIR *files, const char *fd, dev_t device)
{
	struct statx file;

	return !statx(dirfd(files), fd, AT_STATX_DONT_SYNC, STATX_TYPE, &file) &&
	       S_ISCHR(file.stx_mode) &&
	       makedev(file.stx_rdev_major, file.stx_rdev_minor) == device;
}

static bool keep_process(struct process *process, struct sample *sample)
{
	struct process *kept = list_extend(&sample->processes, sizeof(*kept));
	char line[NAME_SIZE + 1];

	if (!kept)
		return false;
	read_start(line, sizeof(line), phrase("/proc/%d/comm", process->pid).text);
	/* The kernel ends the name with a newline. */
	if (*line)
		memcpy(process->name, line, strlen(line) - 1);
	*kept = *process;
	return true;
}

static bool examine(pid_t pid, dev_t device, const struct sample *before, struct sample *sample)
{
	DIR *files = opendir(phrase("/proc/%d/fd", pid).text);
	struct process process = { .pid = pid };
	bool has_device = false, enough_memory = true;

	if (!files) {
		sample->some_hidden |= errno == EACCES;
		return true;
	}
	for (struct dirent *fd = readdir(files); fd && enough_memory; fd = readdir(files)) {
		if (!is_device(files, fd->d_name, device))
			continue;
		has_device = true;
		enough_memory = add_file(&process, fd->d_name, before, sample);
	}
	closedir(files);
	return enough_memory && (!has_device || keep_process(&process, sample));
}

static int busiest_first(const void *left, const void *right)
{
	const struct process *a = left, *b = right;

	if (a->recent_ns != b->recent_ns)
		return a->recent_ns > b->recent_ns ? -1 : 1;
	return a->pid - b->pid;
}

bool find_processes(dev_t device, const struct sample *before, struct sample *sample)
{
	DIR *proc = opendir("/proc");
	bool enough_memory = true;

	if (!proc) {
		sample->some_hidden = true;
		return true;
	}
	for (struct dirent *entry = readdir(proc); entry && enough_memory; entry = readdir(proc)) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid())
			enough_memory = examine(pid, device, before, sample);
	}
	closedir(proc);
	if (sample->processes.count)
		qsort(sample->processes.items, sample->processes.count, sizeof(struct process),
		      busiest_first);
	return enough_memory;
}
