/* SPDX-License-Identifier: MIT */
/* Messages go to stderr, since most of llama.cpp's tools discard ggml's log. */
#ifndef GGML_RKACCEL_MESSAGE_H
#define GGML_RKACCEL_MESSAGE_H

#include <stdatomic.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define say_once(...) do { \
	static atomic_flag said = ATOMIC_FLAG_INIT; \
	\
	if (!atomic_flag_test_and_set(&said)) \
		say(__VA_ARGS__); \
} while (0)

#endif
