/* SPDX-License-Identifier: MIT */
/* A matrix in ggml's memory, apart from the tensor that describes it, which may not last. */
#ifndef GGML_RKACCEL_MATRIX_H
#define GGML_RKACCEL_MATRIX_H

#include <stdbool.h>
#include <stdint.h>

#include <ggml.h>

struct matrix {
	char *data;
	size_t pitch;
	enum ggml_type type;
	uint32_t columns;
	uint32_t rows;
};

/* Whether each row is dense and apart from the next, and the sizes fit a struct matrix. */
bool matrix_fits(const struct ggml_tensor *tensor);
/* Whether all of the rows, through every dimension, lie at one pitch. */
bool matrix_is_flat(const struct ggml_tensor *tensor);

/* All the rows of a flat tensor. */
struct matrix matrix_of(const struct ggml_tensor *tensor);
struct matrix matrix_slice(const struct ggml_tensor *tensor, int64_t i2, int64_t i3);

bool matrix_same_shape(const struct matrix *a, const struct matrix *b);
size_t matrix_row_bytes(const struct matrix *matrix);
/* Writes @count dense rows, from row @first. Not for F32. */
void matrix_to_float(const struct matrix *matrix, size_t first, size_t count, float *rows);
uint64_t matrix_hash(const struct matrix *matrix);

#endif
