/* SPDX-License-Identifier: MIT */
/* How ggml finds the backend. */
#ifndef GGML_RKACCEL_REGISTRY_H
#define GGML_RKACCEL_REGISTRY_H

#include <ggml-backend-impl.h>

#if GGML_BACKEND_API_VERSION != 3
#error "this ggml's backend interface is not version 3 (ggml 0.27), the one that this fits"
#endif

#define BACKEND_NAME	"RKACCEL"

extern struct ggml_backend_device registry_device;

/* The one exported symbol. NULL if the running ggml is not the one that this was built for. */
ggml_backend_reg_t ggml_backend_init(void);

#endif
