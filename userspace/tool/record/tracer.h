/* SPDX-License-Identifier: MIT */
/* A tracefs instance of our own, which gives the events of all CPUs in order. */
#ifndef RECORD_TRACER_H
#define RECORD_TRACER_H

#include "formats.h"
#include "list.h"

struct tracer {
	struct tracefs_instance *instance;
	struct formats formats;
	int lifeline;		/* closing it stops the tracing, also if we are killed */
	struct list buffers;	/* of int: a descriptor for each CPU */
	struct kbuffer *page_reader;
	void *page;
	size_t page_size;
	struct list unsorted;	/* of struct event: read, but too young to be passed on */
	uint64_t events;
};

/* Returns false for lack of memory. */
typedef bool event_handler(void *context, const struct event *event);

/* Call tracer_close() even after a failure. */
enum status tracer_open(struct tracer *tracer, uint32_t buffer_kib);
void tracer_close(struct tracer *tracer);

enum status tracer_switch(struct tracer *tracer, bool on);
/* Passes on each event before @horizon, which no CPU may still be writing. */
enum status tracer_read(struct tracer *tracer, uint64_t horizon, event_handler *handle,
			void *context);
uint64_t tracer_lost_events(const struct tracer *tracer);

#endif
