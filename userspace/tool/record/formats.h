/* SPDX-License-Identifier: MIT */
/* Turning the events on, and reading their binary records. */
#ifndef RECORD_FORMATS_H
#define RECORD_FORMATS_H

#include <tracefs.h>

#include "../common/status.h"
#include "event.h"

struct formats {
	struct tep_handle *parser;
	struct tep_event *events[EVENT_TYPES];
	struct trace_seq text;
};

/* Call formats_release() even after a failure. */
enum status formats_enable(struct formats *formats, struct tracefs_instance *instance);
void formats_release(struct formats *formats);

/* Returns false for a record that is none of the events. */
bool formats_decode(struct formats *formats, struct tep_record *record, struct event *event);

#endif
