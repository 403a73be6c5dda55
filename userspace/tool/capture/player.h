/* SPDX-License-Identifier: MIT */
/* Runs one recorded job in its client's window, and compares what it writes. */
#ifndef CAPTURE_PLAYER_H
#define CAPTURE_PLAYER_H

#include "../common/json-output.h"
#include "sequence.h"

struct outcome {
	/* The ioctl's negative errno. If that is 0, the result of job_run(). */
	int refusal, result;
	/* The driver's account of a failure; it has no reason under mainline. */
	struct drm_rocket_queue_status status;
	bool edited, compared;
	uint64_t differing_bytes;
	/* The first of them. */
	uint32_t buffer;
	uint64_t offset;
};

/* @pinned: the window's queue has one core, so a SUBMIT must go through it as an EXEC. */
struct outcome play_job(const struct sequence *sequence, const struct step *step, bool pinned);

/* outcome.c. @previous is the job that ran before, or 0. */
void print_outcome(const struct outcome *outcome, const struct recorded_job *job,
		   uint32_t previous);
void put_outcome(struct json_object *object, const struct outcome *outcome);

#endif
