/* SPDX-License-Identifier: MIT */
/* Copies the arguments of a SUBMIT, EXEC or MATMUL out of the client. */
#ifndef CAPTURE_BATCH_H
#define CAPTURE_BATCH_H

#include "intercept.h"
#include "job.h"

typedef LIST(struct job) job_list;

/* These fail on a bad pointer, a count past a limit, or a field that this release does not know. */
bool read_argument(const struct call *call, void *argument, size_t size);
bool read_batch(const struct call *call, job_list *jobs);

#endif
