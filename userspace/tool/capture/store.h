/* SPDX-License-Identifier: MIT */
/* Writes the files of a capture, so that a power cut leaves all that was committed. */
#ifndef CAPTURE_STORE_H
#define CAPTURE_STORE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "../common/base.h"

/* A buffer is stored in pieces of this size, so that a small change to a large one costs little. */
#define PIECE_BYTES	(1U << 20)
#define TASK_NAME_SIZE	sizeof("task-4294967295.txt")

/* @length bytes of the data file. Zeros follow them to the end of the piece. */
struct extent {
	uint64_t position;
	uint32_t length;
};

struct store {
	int directory, sequence, data;
	/* The first errno, or EFBIG past a limit. Nothing is written after it. */
	int error;
	uint64_t sequence_bytes, data_bytes, words;
	uint32_t task_files;
	bool data_unsynced, names_unsynced;
	/* Lines that are not committed yet. */
	FILE *lines;
	char *text;
	size_t text_size;
	/* Search trees of what the files already hold. */
	void *pieces, *tasks;
	uint8_t *snapshot, *stored;
};

/* Returns 0 or an errno; EEXIST if anything is at @path. */
int store_create(struct store *store, const char *path);
void store_close(struct store *store);
/* Removes a capture that has no job. */
void store_discard(struct store *store, const char *path);

FORMAT(2) void store_line(struct store *store, const char *format, ...);
/* Updates @extent, which says what the piece held before, and returns whether it has changed. */
bool store_piece(struct store *store, const uint8_t *memory, uint32_t size, struct extent *extent);
/* Returns the name of a text file with these words. */
const char *store_task(struct store *store, const void *words, uint32_t count);

/* Returns once the lines, and all that they refer to, are on the disk. */
void store_commit(struct store *store);
/* Takes back what was committed since @store->sequence_bytes had this value. */
void store_rewind(struct store *store, uint64_t sequence_bytes);

#endif
