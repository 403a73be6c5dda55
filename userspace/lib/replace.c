// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "error.h"
#include "replace.h"

/* Unlike mkstemp(), this leaves the file's mode to the umask. */
static FILE *create_beside(const char *path, char **name)
{
	unsigned long long token;

	if (getentropy(&token, sizeof(token)) || asprintf(name, "%s.%llx.new", path, token) < 0) {
		*name = NULL;
		return NULL;
	}
	return fopen(*name, "wxe");
}

int rka_replace_file(const char *path, int (*fill)(FILE *, const char *path, const void *context),
		     const void *context)
{
	struct stat old;
	char *name;
	FILE *file;
	int err;

	/* Renaming would put a file in the place of a device such as /dev/null. */
	if (!stat(path, &old) && !S_ISREG(old.st_mode))
		return rka_fail(-EINVAL, "%s is not a regular file", path);
	file = create_beside(path, &name);
	if (!file) {
		err = rka_fail(-errno, "cannot create %s: %m", path);
		free(name);
		return err;
	}

	err = fill(file, path, context);
	if (!err && (fflush(file) || fsync(fileno(file))))
		err = rka_fail(-errno, "cannot write %s: %m", path);
	if (fclose(file) && !err)
		err = rka_fail(-errno, "cannot write %s: %m", path);
	if (!err && rename(name, path))
		err = rka_fail(-errno, "cannot replace %s: %m", path);
	if (err)
		unlink(name);
	free(name);
	return err;
}
