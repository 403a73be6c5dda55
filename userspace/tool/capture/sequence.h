/* SPDX-License-Identifier: MIT */
/* A capture in memory. All of it is read and checked before any job runs. */
#ifndef CAPTURE_SEQUENCE_H
#define CAPTURE_SEQUENCE_H

#include "job.h"

struct buffer {
	uint32_t number;
	struct client *client;
	uint64_t address, size;
	/* While it is replayed: where its bytes are, or a copy while it has no place. */
	struct region *region;
	uint8_t *saved;
};

struct client {
	/* Readable zeros that the recording driver put after each buffer. */
	uint32_t guard;
	bool open;
	/* Those that exist at this point of the sequence, by address. */
	LIST(struct buffer *) buffers;
	struct window *window;
};

/* @size bytes of a buffer: @length from @data, then zeros. */
struct contents {
	struct buffer *buffer;
	uint64_t offset, size, length;
	const uint8_t *data;
};

/* The words of a task's text file. */
struct program {
	const char *name;
	uint32_t last_line;
	LIST(uint64_t) words;
};

struct recorded_job {
	uint32_t number;
	/* It has buffer numbers in place of handles. */
	struct job job;
	/* One for each task; NULL for a task that lay in no buffer. */
	LIST(const struct program *) programs;
	/* NULL if the capture ends in this job. */
	char *result;
	LIST(struct contents) outputs;
};

struct step {
	enum { STEP_OPEN, STEP_CLOSE, STEP_BUFFER, STEP_FREE, STEP_LOAD, STEP_JOB } kind;
	uint32_t line;
	struct client *client;
	union {
		struct buffer *buffer;
		struct contents contents;
		struct recorded_job *job;
	};
};

struct sequence {
	const char *directory;
	LIST(struct step) steps;
	/* By number; NULL where there is none. */
	struct client **clients;
	struct buffer **buffers;
	/* The recorder gave up before the command ended. */
	bool stopped;
};

/* Complains and returns false if the capture is bad. What it allocates lasts until exit. */
bool sequence_read(struct sequence *sequence, const char *directory);

/* Whether it ends as a task of a chain does. */
bool program_has_link(const struct program *program);

/* Fails if @buffer overlaps one that its client has. */
bool client_add_buffer(struct buffer *buffer);
void client_remove_buffer(const struct buffer *buffer);
/* The buffer that holds @address, or NULL. */
struct buffer *client_buffer_at(const struct client *client, uint64_t address);

#endif
