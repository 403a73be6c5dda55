/* SPDX-License-Identifier: MIT */
/* A listing and its traps on standard output. */
#ifndef DECODE_SHOW_H
#define DECODE_SHOW_H

#include "traps.h"

/* These return whether a trap was found, as opposed to nothing or cautions. */
bool show_listing(const struct listing *listing, bool with_words);
bool show_listing_json(const struct listing *listing, bool with_words);

void show_catalogue(void);
void show_catalogue_json(void);

static inline const char *show_level(enum trap_level level)
{
	return level == LEVEL_TRAP ? "trap" : "caution";
}

static inline const char *show_kind(enum listing_kind kind)
{
	if (kind == LISTING_REGCMD)
		return "regcmd";
	return kind == LISTING_DUMP ? "devcoredump" : "snapshot";
}

#endif
