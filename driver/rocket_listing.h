/* SPDX-License-Identifier: GPL-2.0-only */
/* A copy of the register programs around a failed task, for the devcoredump. */
#ifndef ROCKET_LISTING_H
#define ROCKET_LISTING_H

#include <linux/types.h>

#define ROCKET_LISTING_TASKS	5
/* Ordinary tasks have half as many. */
#define ROCKET_LISTING_WORDS	256

struct rocket_job;
struct seq_buf;

struct rocket_listed_task {
	u32 index;
	u32 regcmd;
	u32 words;
	/* Fewer than @words where there is no room, or the driver cannot look. */
	u32 words_saved;
	u64 saved[ROCKET_LISTING_WORDS];
};

struct rocket_listing {
	unsigned int count;
	struct rocket_listed_task tasks[ROCKET_LISTING_TASKS];
};

void rocket_listing_take(struct rocket_listing *listing, const struct rocket_job *job, u32 task);
void rocket_listing_print(struct seq_buf *out, const struct rocket_listing *listing);

#endif
