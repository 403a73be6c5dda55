/* SPDX-License-Identifier: MIT */
/* The kernel's trace events, reduced to what a recording needs. */
#ifndef RECORD_EVENT_H
#define RECORD_EVENT_H

#include <stdint.h>

#define WORD_SIZE	16	/* as a thread's name in the kernel */

enum event_type {
	EVENT_SUBMIT,
	EVENT_READY,
	EVENT_COMMIT,
	EVENT_IRQ,
	EVENT_DONE,
	EVENT_RESET,
	EVENT_HANDLER_EXIT,
	EVENT_RELAY,	/* a fence that stands for others has signalled */
	EVENT_WAKING,
	EVENT_SWITCH,
	EVENT_TYPES,
};

struct event {
	enum event_type type;
	uint64_t time;		/* CLOCK_MONOTONIC, in ns */
	uint64_t order;		/* of reading, which settles equal times */
	uint32_t cpu;
	int32_t thread;		/* the one on that CPU; before a switch */
	union {
		struct {
			uint64_t client;
			uint64_t job;
			uint32_t core;
			uint32_t task;
			uint32_t tasks;
			/* An interrupt's kind, or the reason of a job's end. */
			char outcome[WORD_SIZE * 2];
		};
		struct {
			int32_t target;	/* woken, or switched to */
			char thread_name[WORD_SIZE];
			char target_name[WORD_SIZE];
		};
	};
};

#endif
