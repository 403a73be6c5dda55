/* SPDX-License-Identifier: MIT */
/* What the events add up to. All times are in ns. */
#ifndef RECORD_RECORDING_H
#define RECORD_RECORDING_H

#include <rocket_accel.h>
#include <stdbool.h>

#include "event.h"
#include "list.h"

enum latency {
	LATENCY_QUEUE,		/* submitted to first commit */
	LATENCY_CORE,		/* ready to first commit */
	LATENCY_COMMIT,		/* commit to its interrupt */
	LATENCY_WAKE,		/* interrupt to the waiter's being on a CPU */
	LATENCIES,
};

struct span {
	uint64_t start;
	uint64_t end;
};

/* A time is 0 if its event was not seen. */
struct job {
	uint64_t id;
	uint64_t client;
	uint32_t core;
	int32_t submitter;
	uint64_t submitted;
	uint64_t ready;
};

struct core_use {
	uint64_t jobs, failed_jobs, commits, interrupts, resets;
	uint64_t busy;
	struct list spans;	/* of struct span, one for each job */

	struct job running;	/* its id is 0 on an idle core */
	struct span so_far;	/* from its start to its latest event */
	struct event commit;	/* its time is 0 once its interrupt has come */
};

struct recording {
	struct span window;
	uint64_t lost_events;
	int exit_status;
	struct core_use cores[DRM_ROCKET_MAX_CORES];
	struct list latencies[LATENCIES];	/* of uint64_t */
	struct perfetto *file;			/* may be NULL */

	void *waiting_jobs;			/* tsearch() trees */
	void *threads;
	struct cpu_state *cpus;
};

static inline bool note_latency(struct recording *recording, enum latency which, struct span span)
{
	uint64_t *sample = list_extend(&recording->latencies[which], sizeof(*sample));

	if (sample)
		*sample = span.end - span.start;
	return sample;
}

/* Each function that returns bool gives false for lack of memory. */

/* jobs.c: the driver's events */
bool jobs_follow(struct recording *recording, const struct event *event);
bool jobs_finish(struct recording *recording);
void jobs_release(struct recording *recording);

/* wakes.c: the scheduler's */
bool wakes_prepare(struct recording *recording, unsigned int cpus);
bool wakes_follow(struct recording *recording, const struct event *event);
void wakes_release(struct recording *recording);
/* "" if the thread has not been seen. */
const char *thread_name(const struct recording *recording, int32_t id);

/* report.c. It sorts the latencies. */
void report_recording(struct recording *recording);

#endif
