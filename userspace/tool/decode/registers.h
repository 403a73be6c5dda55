/* SPDX-License-Identifier: MIT */
/* The names and fields of a core's registers. */
#ifndef DECODE_REGISTERS_H
#define DECODE_REGISTERS_H

#include <stddef.h>
#include <stdint.h>

struct register_field {
	const char *name;
	uint8_t high, low;
};

struct register_info {
	uint16_t offset;
	const char *name;
	/* From the top bit down, ended by a NULL name. Empty if the register is one number. */
	const struct register_field *fields;
};

/* Sorted by offset. */
extern const struct register_info register_map[];
extern const size_t register_count;

/* These return NULL for what is in no map. Case does not matter in names. */
const struct register_info *register_at(uint32_t offset);
const struct register_info *register_named(const char *name);
const struct register_field *register_field_named(const struct register_info *info,
						  const char *name);

uint32_t register_field_mask(const struct register_field *field);
uint32_t register_field_value(const struct register_field *field, uint32_t value);

/* The bits of @value that belong to no field. */
uint32_t register_reserved_bits(const struct register_info *info, uint32_t value);

#define REGISTER_FIELDS_SIZE	320

/* Writes the fields that are not 0, as in "WEIGHT_BANK=3 DATA_BANK=9", and returns @text. */
char *register_format_fields(char text[REGISTER_FIELDS_SIZE], uint32_t offset, uint32_t value);

#endif
