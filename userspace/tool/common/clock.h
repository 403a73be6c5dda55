/* SPDX-License-Identifier: MIT */
/* The time, and shares of it. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>

#include "base.h"

uint64_t monotonic_ns(void);
double percent_of(uint64_t part, uint64_t whole);

#endif
