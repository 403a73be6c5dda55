// SPDX-License-Identifier: MIT
#include "matrix.h"

#include <xxhash.h>

bool matrix_fits(const struct ggml_tensor *tensor)
{
	return !ggml_is_empty(tensor) && tensor->ne[0] <= INT32_MAX &&
	       ggml_nrows(tensor) <= INT32_MAX && tensor->nb[0] == ggml_type_size(tensor->type) &&
	       (tensor->ne[1] == 1 || tensor->nb[1] >= ggml_row_size(tensor->type, tensor->ne[0]));
}

bool matrix_is_flat(const struct ggml_tensor *tensor)
{
	size_t span = matrix_slice(tensor, 0, 0).pitch;

	for (int i = 1; i < GGML_MAX_DIMS; i++) {
		if (tensor->ne[i] > 1 && tensor->nb[i] != span)
			return false;
		span *= tensor->ne[i];
	}
	return true;
}

struct matrix matrix_of(const struct ggml_tensor *tensor)
{
	struct matrix matrix = matrix_slice(tensor, 0, 0);

	matrix.rows = (uint32_t)ggml_nrows(tensor);
	return matrix;
}

struct matrix matrix_slice(const struct ggml_tensor *tensor, int64_t i2, int64_t i3)
{
	size_t offset = i2 * tensor->nb[2] + i3 * tensor->nb[3];

	return (struct matrix){
		.data = tensor->data ? (char *)tensor->data + offset : NULL,
		/* The stride of a dimension of one element means nothing. */
		.pitch = tensor->ne[1] > 1 ? tensor->nb[1] :
					     ggml_row_size(tensor->type, tensor->ne[0]),
		.type = tensor->type,
		.columns = (uint32_t)tensor->ne[0],
		.rows = (uint32_t)tensor->ne[1],
	};
}

bool matrix_same_shape(const struct matrix *a, const struct matrix *b)
{
	return a->type == b->type && a->columns == b->columns && a->rows == b->rows &&
	       a->pitch == b->pitch;
}

size_t matrix_row_bytes(const struct matrix *matrix)
{
	return ggml_row_size(matrix->type, matrix->columns);
}

void matrix_to_float(const struct matrix *matrix, size_t first, size_t count, float *rows)
{
	ggml_to_float_t to_float = ggml_get_type_traits(matrix->type)->to_float;

	for (size_t i = 0; i < count; i++)
		to_float(matrix->data + (first + i) * matrix->pitch, rows + i * matrix->columns,
			 matrix->columns);
}

uint64_t matrix_hash(const struct matrix *matrix)
{
	size_t row_bytes = matrix_row_bytes(matrix);
	uint64_t hash = 0;

	if (matrix->pitch == row_bytes)
		return XXH3_64bits(matrix->data, row_bytes * matrix->rows);
	for (size_t row = 0; row < matrix->rows; row++)
		hash = XXH3_64bits_withSeed(matrix->data + row * matrix->pitch, row_bytes, hash);
	return hash;
}
