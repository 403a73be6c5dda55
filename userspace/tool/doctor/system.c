// SPDX-License-Identifier: MIT
#include <endian.h>
#include <fcntl.h>
#include <regex.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:@_"

/* Formats the arguments that follow the caller's parameter @format. */
#define FORMATTED(format) ({							\
	struct phrase formatted;						\
	va_list arguments;							\
										\
	va_start(arguments, format);						\
	vsnprintf(formatted.text, sizeof(formatted.text), format, arguments);	\
	va_end(arguments);							\
	formatted;								\
})

struct phrase phrase(const char *format, ...)
{
	return FORMATTED(format);
}

void append(struct phrase *list, const char *separator, const char *format, ...)
{
	struct phrase item = FORMATTED(format);

	*list = phrase("%s%s%s", list->text, *list->text ? separator : "", item.text);
}

struct phrase shell_word(const char *text)
{
	struct phrase word = { "'" };

	if (*text && !text[strspn(text, PLAIN_CHARACTERS)])
		return phrase("%s", text);
	for (; *text; text++)
		append(&word, "", *text == '\'' ? "'\\%c'" : "%c", *text);
	return phrase("%s'", word.text);
}

bool exists(const char *path, ...)
{
	struct phrase name = FORMATTED(path);

	return !access(name.text, F_OK);
}

/* Closes @stream, which may be NULL. */
static struct phrase search(FILE *stream, const char *pattern, int end)
{
	struct phrase found = { "" };
	char *line = NULL;
	size_t size = 0;
	regex_t regex;

	if (!stream)
		return found;
	if (!regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB)) {
		while (getdelim(&line, &size, end, stream) > 0) {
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

struct phrase first_line(const char *path, ...)
{
	struct phrase name = FORMATTED(path);

	return matching_line("^", false, "%s", name.text);
}

struct phrase matching_line(const char *pattern, bool nul, const char *path, ...)
{
	struct phrase name = FORMATTED(path);

	return search(fopen(name.text, "re"), pattern, nul ? '\0' : '\n');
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
	struct phrase name = FORMATTED(path);
	FILE *stream = fopen(name.text, "re");
	uint32_t cell;

	if (!stream)
		return 0;
	if (fread(&cell, sizeof(cell), 1, stream) != 1)
		cell = 0;
	fclose(stream);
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
		if (*matching_line(pattern, false, "%s", files.gl_pathv[i]).text)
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
	value = search(fdopen(ends[0], "r"), ".", '\n');
	if (!err)
		waitpid(child, NULL, 0);
	return value;
}

/* The marks of Docker, Podman, systemd and Kubernetes. */
bool in_container(void)
{
	return exists("/.dockerenv") || exists("/run/.containerenv") ||
	       exists("/run/systemd/container") || getenv("KUBERNETES_SERVICE_HOST");
}
