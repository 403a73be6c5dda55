/* SPDX-License-Identifier: MIT */
/* What a regcmd buffer, a devcoredump or a register snapshot holds, once read. */
#ifndef DECODE_LISTING_H
#define DECODE_LISTING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../common/base.h"

#define LISTING_MAX_BYTES	(64U << 20)
#define LISTING_MAX_WORDS	(1U << 19)
#define LISTING_MAX_TASKS	16384U
#define LISTING_MAX_ENTRIES	16384U	/* each of facts, registers and events */
#define LISTING_MAX_LINE	1024	/* of a fact or an event */
#define LISTING_MAX_NOTES	4
#define LISTING_TEXT_SIZE	200

enum listing_kind {
	LISTING_REGCMD,
	LISTING_DUMP,
	LISTING_SNAPSHOT,
};

struct listing_task {
	uint32_t number;
	const uint64_t *words;
	uint32_t count;
	/* What a devcoredump says of the task, or 0. */
	uint32_t address;
	uint32_t submitted;
};

struct listing_fact {
	const char *key;
	const char *value;
};

struct listing_register {
	uint32_t offset;
	uint32_t value;
};

struct listing {
	enum listing_kind kind;
	char *text;			/* the lines, each ended by a NUL; facts point into it */
	size_t text_size;
	bool ends_in_newline;

	uint64_t words[LISTING_MAX_WORDS];
	struct listing_task tasks[LISTING_MAX_TASKS];
	struct listing_fact facts[LISTING_MAX_ENTRIES];
	struct listing_register registers[LISTING_MAX_ENTRIES];
	const char *events[LISTING_MAX_ENTRIES];
	uint32_t word_count, task_count, fact_count, register_count, event_count;

	bool failed;
	uint32_t failed_task;
	/* The tasks of the commit that failed. There are none if the input does not say. */
	uint32_t commit_first, commit_tasks;

	uint32_t skipped_lines, first_skipped_line;
	char notes[LISTING_MAX_NOTES][LISTING_TEXT_SIZE];
	uint32_t note_count;
	char error[LISTING_TEXT_SIZE];	/* if not empty, nothing else counts */
};

/* Tells the kind of input from its contents. Returns NULL only if memory is short. */
struct listing *listing_read(const void *data, size_t size);
void listing_free(struct listing *listing);

/* NULL if there is no such fact. */
const char *listing_fact(const struct listing *listing, const char *key);
bool listing_number(const struct listing *listing, const char *key, uint64_t *number);

/* The driver makes a devcoredump only after a failure, even if it names no task. */
static inline bool listing_shows_failure(const struct listing *listing)
{
	return listing->failed || listing->kind == LISTING_DUMP;
}

/* Whether the PC is known to have stopped in @task. */
bool listing_task_failed(const struct listing *listing, const struct listing_task *task);

FORMAT(2) void listing_note(struct listing *listing, const char *format, ...);

/* For the readers. Those that return bool give false once there is an error. */
FORMAT(2) bool listing_refuse(struct listing *listing, const char *format, ...);
bool listing_add_word(struct listing *listing, uint64_t word);
bool listing_add_task(struct listing *listing, struct listing_task task);
void listing_skip_line(struct listing *listing, uint32_t number);

/* The line after @line, the first if that is NULL, and NULL after the last. */
char *listing_next_line(const struct listing *listing, const char *line);

/* These return whether the input is of their kind, even if it then has an error. */
bool listing_read_binary(struct listing *listing, const uint8_t *data, size_t size);
bool listing_read_dump(struct listing *listing);
bool listing_read_hex(struct listing *listing);

#endif
