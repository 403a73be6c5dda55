/* SPDX-License-Identifier: MIT */
/* Measures sections of work, and keeps the report. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include <rkaccel.h>

#include "../common/base.h"
#include "bench.h"
#include "hook.h"

struct bench {
	struct bench_options options;
	struct json_object *report;
	struct json_object *sections;
	struct rkaccel_device *device;
	struct rkaccel_info info;
	bool extended;
	typeof(rkaccel_bench_start) *start_hook;
	typeof(rkaccel_bench_stop) *stop_hook;
};

/* Every step returns 0, or what bench_fail() did. */
struct section {
	const char *name;
	/* Figures are divided by this. */
	uint32_t rounds;
	/* Leaves the cores awake, and the outputs cleared. */
	int (*warm_up)(void *context);
	/* May set *@done_ns to the time at which the NPU's work had ended. */
	int (*run)(void *context, uint64_t *done_ns);
	int (*check)(void *context);
	void *context;
};

/* Records the first failure, and returns -1. */
FORMAT(2) int bench_fail(struct bench *bench, const char *format, ...);

/* Runs and checks @section as often as was asked, and reports the fastest run. */
int bench_measure(struct bench *bench, const struct section *section);

#endif
