/* SPDX-License-Identifier: MIT */
/* What the process has done on the NPU, for GGML_RKACCEL_REPORT. */
#ifndef GGML_RKACCEL_REPORT_H
#define GGML_RKACCEL_REPORT_H

#include <stdatomic.h>

struct totals {
	atomic_ullong products;
	atomic_ullong macs;
	atomic_ullong weight_macs;
	atomic_ullong batches;
	atomic_ullong packs;
	atomic_ullong cpu_products;
	atomic_ullong failures;
};

extern struct totals totals;

void report_append(void);

#endif
