// SPDX-License-Identifier: MIT
#include "path.h"
#include "pool.h"
#include "text.h"

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_parent(const char *path)
{
	size_t length = path_name(path) - path;

	if (!length)
		return ".";
	return length > 1 ? pool_slice(path, length - 1) : "/";
}

const char *path_stem(const char *path)
{
	const char *name = path_name(path);

	if (has_suffix(name, ".dtb") || has_suffix(name, ".dtbo"))
		return pool_slice(name, strrchr(name, '.') - name);
	return name;
}
