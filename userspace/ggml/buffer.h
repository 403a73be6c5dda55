/* SPDX-License-Identifier: MIT */
/*
 * Our buffer type: ordinary memory in ggml's layout, which the CPU backend can use too. It exists
 * because llama.cpp would otherwise hand quantised weights to the CPU's own, unreadable, layout.
 */
#ifndef GGML_RKACCEL_BUFFER_H
#define GGML_RKACCEL_BUFFER_H

#include <ggml-backend.h>

ggml_backend_buffer_type_t buffer_type(ggml_backend_dev_t device);

/* Also of a view that is not allocated yet. May be NULL. */
ggml_backend_buffer_t buffer_of(const struct ggml_tensor *tensor);
bool buffer_is_ours(ggml_backend_buffer_t buffer);

#endif
