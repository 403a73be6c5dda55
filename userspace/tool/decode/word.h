/* SPDX-License-Identifier: MIT */
/*
 * One regcmd word as a line that people can edit. Every 64-bit value has a line:
 *
 *   CNA_CBUF_CON0 = 0x00000039  # WEIGHT_BANK=3 DATA_BANK=9
 *   0x3030 = 0x00000000                          a register without a name
 *   DPU_BS_CFG = 0x00000053 target=0x0201        sent to another block than its own
 *   ENABLE = 0x0000001d                          starts the blocks of the mask
 *   MARKER
 *   NOP                                          the word 0
 *
 * Reading also takes a word as 16 hex digits, and FIELD=NUMBER after a value, which replaces
 * that field. Everything from # on is ignored.
 */
#ifndef DECODE_WORD_H
#define DECODE_WORD_H

#include <stdbool.h>
#include <stdint.h>

#include "registers.h"

#define WORD_MARKER		0x0041000000000000ULL
#define WORD_TARGET_ENABLE	0x0081
#define WORD_OFFSET_ENABLE	0x0008

static inline uint16_t word_target(uint64_t word)
{
	return word >> 48;
}

static inline uint32_t word_value(uint64_t word)
{
	return (uint32_t)(word >> 16);
}

static inline uint16_t word_offset(uint64_t word)
{
	return (uint16_t)word;
}

static inline uint64_t word_make(uint16_t target, uint16_t offset, uint32_t value)
{
	return (uint64_t)target << 48 | (uint64_t)value << 16 | offset;
}

static inline bool word_is_enable(uint64_t word)
{
	return word_target(word) == WORD_TARGET_ENABLE && word_offset(word) == WORD_OFFSET_ENABLE;
}

/* The target of the block that holds @offset, or 0 if words reach no such block. */
uint16_t word_usual_target(uint16_t offset);

/* Whether @word writes a register through that register's own block. */
bool word_is_write(uint64_t word);

/* The register that @word's value belongs to, or NULL. */
const struct register_info *word_register(uint64_t word);

#define WORD_LINE_SIZE		(REGISTER_FIELDS_SIZE + 80)

/* Returns @line, which has no newline. */
char *word_format(char line[WORD_LINE_SIZE], uint64_t word);

/* Returns NULL, or a fixed phrase that says what is wrong with @line. */
const char *word_parse(const char *line, uint64_t *word);

#endif
