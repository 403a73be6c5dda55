/* SPDX-License-Identifier: MIT */
/*
 * Products that are computed before ggml asks for them.
 *
 * Q, K and V share an input, but the CPU's nodes lie between them, so ggml hands them over one at
 * a time, and the memory of the later results is still in use. So the first takes the others along
 * in its submit, and their results wait here. A wrong guess costs only time: a result is handed
 * out only for the same weights and an input with the same hash.
 */
#ifndef GGML_RKACCEL_AHEAD_H
#define GGML_RKACCEL_AHEAD_H

#include "store.h"

#define AHEAD_MOST_PRODUCTS	8

struct ahead {
	/* The last product that ahead_learn() saw. These are compared, never followed. */
	const void *last_input;
	const void *last_weights;

	struct matrix input;
	uint64_t input_hash;
	unsigned int count;
	struct {
		struct weight *weight;	/* a reference, or NULL once the result is taken */
		size_t offset;
	} results[AHEAD_MOST_PRODUCTS];
	char *memory;
	size_t capacity;
};

/* Call for each resident product of a new graph, in order. */
void ahead_learn(struct ahead *ahead, const struct ggml_tensor *node);

/*
 * Describes in @descs the products that are likely to follow that of @leader, and returns how
 * many. Once they have started, call ahead_seal(); if they fail, ahead_discard().
 */
unsigned int ahead_plan(struct ahead *ahead, const struct weight *leader,
			const struct matrix *input, struct rkaccel_matmul_desc *descs);
void ahead_seal(struct ahead *ahead);
void ahead_discard(struct ahead *ahead);

/* Writes @node's result, if it is here. */
bool ahead_take(struct ahead *ahead, const struct ggml_tensor *node);

void ahead_release(struct ahead *ahead);

#endif
