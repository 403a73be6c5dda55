// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/pool.h"
#include "../common/root.h"
#include "qualify.h"

static int make_directories(const char *path)
{
	int error = 0;

	for (size_t end = 1; !error && end < strlen(path); end++) {
		const char *directory = pool_slice(path, end);

		if (path[end] == '/' && !root_has_directory(AT_FDCWD, directory))
			error = root_make_directory(AT_FDCWD, directory);
		pool_free(directory);
	}
	return error;
}

static int replace(const char *path, const char *text)
{
	struct stat file;
	int error;

	if (!stat(path, &file)) {
		if (!S_ISREG(file.st_mode))
			return -EMEDIUMTYPE;
	} else if (errno != ENOENT) {
		return -errno;
	}
	error = root_follow(AT_FDCWD, &path);
	if (error && error != -ENOENT)
		return error;
	return root_write(AT_FDCWD, path, (struct blob){ text, strlen(text) }, path);
}

static bool is_standard_output(const char *path)
{
	struct stat file, output;

	return !stat(path, &file) && !fstat(STDOUT_FILENO, &output) &&
	       file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

static int write_stream(FILE *file, const char *text)
{
	return fputs(text, file) == EOF || fflush(file) ? -errno : 0;
}

static int write_through(const char *path, const char *text)
{
	FILE *file;
	int error;

	/* Opened anew, a redirected output would be truncated and then written over. */
	if (is_standard_output(path))
		return write_stream(stdout, text);
	file = fopen(path, "we");
	if (!file)
		return -errno;
	error = write_stream(file, text);
	if (fclose(file) && !error)
		error = -errno;
	return error;
}

static enum status check_written(const char *path, int error)
{
	if (error)
		return complain(STATUS_FAILED, "cannot write %s: %s", path, root_strerror(error));
	return STATUS_OK;
}

enum status save_text(const char *path, const char *text)
{
	return check_written(path, make_directories(path) ?: replace(path, text));
}

enum status save_json(const char *path, struct json_object *object)
{
	return save_text(path, pool_format("%s\n", format_json(object)));
}

enum status save_report(const char *path, struct json_object *report)
{
	struct stat file;

	if (lstat(path, &file) || S_ISREG(file.st_mode))
		return save_json(path, report);
	return check_written(path, write_through(path, pool_format("%s\n", format_json(report))));
}
