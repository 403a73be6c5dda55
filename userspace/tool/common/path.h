/* SPDX-License-Identifier: MIT */
/* The parts of a path. They point into it, or into the pool. */
#ifndef COMMON_PATH_H
#define COMMON_PATH_H

const char *path_name(const char *path);
const char *path_parent(const char *path);
/* The last component, without ".dtb" or ".dtbo". */
const char *path_stem(const char *path);

#endif
