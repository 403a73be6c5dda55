/* SPDX-License-Identifier: MIT */
/* Which programs have passed or hung, and after which others. */
#ifndef TRACE_PRECEDENTS_H
#define TRACE_PRECEDENTS_H

#include <stdbool.h>
#include <stdint.h>

/* 2^64 over the golden ratio. */
#define HASH_FACTOR	UINT64_C(0x9e3779b97f4a7c15)
#define PRECEDENT_BITS	16
#define PROGRAM_UNKNOWN	0
#define PROGRAM_NONE	1

/* Starts as zeroes. A new entry displaces an old one, which bounds the memory. */
struct precedents {
	uint64_t loads;
	struct precedent {
		uint64_t key, value;
	} entries[1 << PRECEDENT_BITS];
};

enum suspicion {
	SUSPICION_OPEN,
	/* The program passes, but never after this one, and hangs after no other. */
	SUSPICION_PREDECESSOR,
	SUSPICION_HANGS_REGARDLESS,
	SUSPICION_PAIR_HAS_PASSED,
};

/* All that a log tells of a job's program is the address and length of its first regcmd. */
uint64_t program_id(int64_t regcmd, int64_t words);
void precedents_add_pass(struct precedents *precedents, uint64_t program, uint64_t before);
void precedents_add_hang(struct precedents *precedents, uint64_t program, uint64_t before);
enum suspicion precedents_judge(struct precedents *precedents, uint64_t program, uint64_t before);
/* Whether this is the first sight of an event, which a log may hold several times. */
bool precedents_first_sight(struct precedents *precedents, uint64_t load, int core, int64_t id);

#endif
