/* SPDX-License-Identifier: MIT */
/* A stream, which ggml calls a backend: it computes graphs, for one thread at a time. */
#ifndef GGML_RKACCEL_STREAM_H
#define GGML_RKACCEL_STREAM_H

#include <ggml-backend.h>

ggml_backend_t stream_create(ggml_backend_dev_t device, const char *parameters);
/* For the work that falls back to the CPU. */
void stream_set_threads(ggml_backend_t backend, int threads);

#endif
