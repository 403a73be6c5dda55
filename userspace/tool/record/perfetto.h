/* SPDX-License-Identifier: MIT */
/* The recording as a file in the Trace Event Format. Nothing is written to a NULL file. */
#ifndef RECORD_PERFETTO_H
#define RECORD_PERFETTO_H

#include <stdio.h>

#include "recording.h"

struct perfetto {
	FILE *stream;
	const char *separator;
};

void perfetto_begin(struct perfetto *file);
void perfetto_end(struct perfetto *file, const struct recording *recording);

void perfetto_wait(struct perfetto *file, const struct job *job, struct span span);
void perfetto_job(struct perfetto *file, const struct job *job, const char *submitter,
		  struct span span, const char *reason);
void perfetto_commit(struct perfetto *file, const struct event *commit, struct span span);
void perfetto_mark(struct perfetto *file, const struct event *event, const char *name);
void perfetto_wake(struct perfetto *file, int32_t thread, const char *name, struct span span);

#endif
