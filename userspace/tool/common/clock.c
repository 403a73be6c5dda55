// SPDX-License-Identifier: MIT
#include <time.h>

#include "clock.h"

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part * PERCENT / (double)whole : 0;
}
