/* SPDX-License-Identifier: MIT */
/* Which of a graph's nodes the NPU takes. */
#ifndef GGML_RKACCEL_CLAIM_H
#define GGML_RKACCEL_CLAIM_H

#include <ggml-backend.h>

enum route {
	ROUTE_NOTHING,		/* a view, or nothing to compute */
	ROUTE_RESIDENT,		/* a product with a model's weights, which are packed once */
	ROUTE_TRANSIENT,	/* any other product, whose matrix is packed each time */
	ROUTE_CPU,
};

/* How @node can run, whatever it costs. */
enum route claim_route(const struct ggml_tensor *node);

/* ggml's supports_op. Claiming a product reserves room for its weights. */
bool claim(ggml_backend_dev_t device, const struct ggml_tensor *node);
/* ggml's supports_buft. */
bool claim_buffer_type(ggml_backend_dev_t device, ggml_backend_buffer_type_t type);

#endif
