/* SPDX-License-Identifier: MIT */
/* What trace diff keeps of a file: its commits with their registers, or its snapshot. */
#ifndef TRACE_RUN_H
#define TRACE_RUN_H

#include "line.h"

#define MOST_COMMITS	2048
#define MOST_FIELDS	16
#define KEY_SIZE	24
/* A core's register space, in words. */
#define SNAPSHOT_WORDS	(0x10000 / 4)
#define SNAPSHOT_VERSION 1

enum stage {
	STAGE_COMMIT,
	STAGE_BEFORE,
	STAGE_PROGRAMMED,
	STAGE_ARMED,
	STAGE_IRQ,
	STAGE_AT_IRQ,
	STAGE_FAULT,
	STAGES
};

extern const char *const stage_names[STAGES];

struct fields {
	unsigned int count;
	struct field {
		char key[KEY_SIZE];
		int64_t value;
	} list[MOST_FIELDS];
};

struct commit {
	uint64_t number;
	int core;
	int64_t job, task, regcmd, words;
	bool failed;
	struct fields stages[STAGES];
};

struct snapshot {
	unsigned int count;
	int64_t version, core;
	struct fields state;
	bool present[SNAPSHOT_WORDS];
	uint32_t words[SNAPSHOT_WORDS];
};

/* Starts as zeroes. It keeps the last commits, and none after the first that fails. */
struct run {
	uint64_t count;
	bool failed;
	struct commit *latest[CORES];
	struct commit commits[MOST_COMMITS];
	struct snapshot snapshot;
};

void run_record(struct run *run, int core, enum stage stage, const struct line *line);
/* The line names its own stage. */
void run_record_registers(struct run *run, int core, const struct line *line);
void run_fail(struct run *run, int core, int64_t job);
size_t run_size(const struct run *run);
/* From 0, the oldest that is kept. */
const struct commit *run_commit(const struct run *run, size_t index);
void snapshot_read_line(struct snapshot *snapshot, const char *text);
int64_t field_value(const struct fields *fields, const char *key);

#endif
