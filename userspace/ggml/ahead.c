// SPDX-License-Identifier: MIT
#include "ahead.h"

#include <stdlib.h>
#include <string.h>

#include "product.h"
#include "settings.h"

/* Every layer of Whisper's decoder multiplies the encoder's output, so a chain can be long. */
#define MOST_BYTES	(64 * MIB)

void ahead_learn(struct ahead *ahead, const struct ggml_tensor *node)
{
	const struct ggml_tensor *weights = node->src[0];

	store_set_follower(weights->data, NULL);
	if (node->src[1] == ahead->last_input && weights->data != ahead->last_weights) {
		/* Packed now, since ahead_plan() cannot know that its source still exists. */
		weight_put(store_get(weights));
		store_set_follower(ahead->last_weights, weights->data);
	}
	ahead->last_input = node->src[1];
	ahead->last_weights = weights->data;
}

void ahead_discard(struct ahead *ahead)
{
	while (ahead->count)
		weight_put(ahead->results[--ahead->count].weight);
}

static bool make_room(struct ahead *ahead, size_t bytes)
{
	if (bytes > ahead->capacity) {
		free(ahead->memory);
		ahead->memory = malloc(bytes);
		ahead->capacity = ahead->memory ? bytes : 0;
	}
	return bytes <= ahead->capacity;
}

/* Takes over the reference to @follower, and returns the bytes that all the results need. */
static size_t gather(struct ahead *ahead, struct weight *follower)
{
	size_t bytes = 0;

	while (follower && ahead->count < AHEAD_MOST_PRODUCTS) {
		size_t more = sizeof(float) * ahead->input.rows * follower->source.rows;

		if (follower->source.columns != ahead->input.columns || more > MOST_BYTES - bytes)
			break;
		ahead->results[ahead->count].weight = follower;
		ahead->results[ahead->count++].offset = bytes;
		bytes += more;
		follower = store_get_follower(follower);
	}
	weight_put(follower);
	return bytes;
}

unsigned int ahead_plan(struct ahead *ahead, const struct weight *leader,
			const struct matrix *input, struct rkaccel_matmul_desc *descs)
{
	struct weight *follower = store_get_follower(leader);

	/* A graph is running, so whatever is learnt next belongs to another. */
	ahead->last_input = NULL;
	if (!follower)
		return 0;

	ahead_discard(ahead);
	ahead->input = *input;
	if (!make_room(ahead, gather(ahead, follower)))
		ahead_discard(ahead);
	for (unsigned int i = 0; i < ahead->count; i++)
		descs[i] = product_describe(input, ahead->results[i].weight->packed,
					    ahead->memory + ahead->results[i].offset);
	return ahead->count;
}

void ahead_seal(struct ahead *ahead)
{
	ahead->input_hash = matrix_hash(&ahead->input);
}

bool ahead_take(struct ahead *ahead, const struct ggml_tensor *node)
{
	struct matrix input = matrix_of(node->src[1]);

	for (unsigned int i = 0; i < ahead->count; i++) {
		struct weight *weight = ahead->results[i].weight;
		bool valid;

		if (!weight || weight->source.data != node->src[0]->data)
			continue;
		valid = matrix_same_shape(&input, &ahead->input) &&
			matrix_hash(&input) == ahead->input_hash &&
			weight_is_current(weight, node->src[0]);
		if (valid)
			memcpy(node->data, ahead->memory + ahead->results[i].offset,
			       ggml_nbytes(node));
		ahead->results[i].weight = NULL;
		weight_put(weight);
		return valid;
	}
	return false;
}

void ahead_release(struct ahead *ahead)
{
	ahead_discard(ahead);
	free(ahead->memory);
}
