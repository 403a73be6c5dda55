// SPDX-License-Identifier: MIT
#include <endian.h>
#include <fcntl.h>
#include <regex.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

bool exists(const char *path, ...)
{
	struct phrase name = FORMATTED(path);

	return !access(name.text, F_OK);
}

/* Closes @stream, which may be NULL. */
static struct phrase search(FILE *stream, const char *pattern)
{
	struct phrase found = { "" };
	char *line = NULL;
	size_t size = 0;
	regex_t regex;

	if (!stream)
		return found;
	if (!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB)) {
		while (getline(&line, &size, stream) > 0) {
			line[strcspn(line, "\n")] = '\0';
			if (!regexec(&regex, line, 0, NULL, 0)) {
				found = phrase("%s", line);
				break;
			}
		}
		regfree(&regex);
	}
	free(line);
	fclose(stream);
	return found;
}

struct phrase file_start(const char *path, ...)
{
	struct phrase name = FORMATTED(path), start = { "" };
	int fd = open(name.text, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return start;
	if (read(fd, start.text, sizeof(start.text) - 1) < 0)
		*start.text = '\0';
	close(fd);
	return start;
}

struct phrase first_line(const char *path, ...)
{
	struct phrase name = FORMATTED(path), line = file_start("%s", name.text);

	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

struct phrase matching_line(const char *pattern, const char *path, ...)
{
	struct phrase name = FORMATTED(path);

	return search(fopen(name.text, "re"), pattern);
}

struct phrase link_name(const char *path, ...)
{
	struct phrase name = FORMATTED(path), target = { "" };

	if (readlink(name.text, target.text, sizeof(target.text) - 1) < 0)
		return target;
	return phrase("%s", basename(target.text));
}

uint32_t first_cell(const char *path, ...)
{
	struct phrase name = FORMATTED(path), start = file_start("%s", name.text);
	uint32_t cell;

	memcpy(&cell, start.text, sizeof(cell));
	return be32toh(cell);
}

glob_t find_paths(const char *path, ...)
{
	struct phrase pattern = FORMATTED(path);
	glob_t paths = { 0 };

	glob(pattern.text, GLOB_BRACE, NULL, &paths);
	return paths;
}

struct phrase file_with_line(const char *pattern, const char *paths)
{
	glob_t files = find_paths("%s", paths);
	struct phrase found = { "" };

	for (size_t i = 0; i < files.gl_pathc && !*found.text; i++)
		if (*matching_line(pattern, "%s", files.gl_pathv[i]).text)
			found = phrase("%s", files.gl_pathv[i]);
	globfree(&files);
	return found;
}

struct phrase module_field(const char *file, const char *field)
{
	/* A user's PATH often lacks /sbin. */
	const char *modinfo = exists("/sbin/modinfo") ? "/sbin/modinfo" : "modinfo";
	const char *const argv[] = { "modinfo", "-F", field, file, NULL };
	posix_spawn_file_actions_t actions;
	struct phrase value = { "" };
	int ends[2], err;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return value;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	err = posix_spawnp(&child, modinfo, &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	value = search(fdopen(ends[0], "r"), ".");
	if (!err)
		waitpid(child, NULL, 0);
	return value;
}

uint64_t physical_memory(void)
{
	return (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

/* The marks of Docker, Podman, systemd and Kubernetes. */
bool in_container(void)
{
	return exists("/.dockerenv") || exists("/run/.containerenv") ||
	       exists("/run/systemd/container") || getenv("KUBERNETES_SERVICE_HOST");
}
