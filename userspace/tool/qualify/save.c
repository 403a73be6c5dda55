// SPDX-License-Identifier: MIT
#include <fcntl.h>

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

enum status save_text(const char *path, const char *text)
{
	int error = make_directories(path) ?:
		    root_write(AT_FDCWD, path, (struct blob){ text, strlen(text) }, path);

	if (error)
		return complain(STATUS_FAILED, "cannot write %s: %s", path, root_strerror(error));
	return STATUS_OK;
}

enum status save_json(const char *path, struct json_object *object)
{
	return save_text(path, pool_format("%s\n", format_json(object)));
}
