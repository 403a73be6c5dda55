/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Standing in for a function of QEMU's. The Makefile finds each WRAP() and tells the linker. */
#ifndef WRAP_H
#define WRAP_H

#define REAL(name) __real_##name

#define WRAP(type, name, ...) \
	type REAL(name)(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

#endif
