/* SPDX-License-Identifier: MIT */
/* ggml's CPU backend, for a node that we claimed and then could not compute. */
#ifndef GGML_RKACCEL_CPU_H
#define GGML_RKACCEL_CPU_H

#include <ggml-backend.h>

struct cpu {
	ggml_backend_t backend;	/* made on first use */
	int threads;		/* or 0 for ggml's default */
};

enum ggml_status cpu_compute(struct cpu *cpu, struct ggml_tensor *node);
void cpu_release(struct cpu *cpu);

#endif
