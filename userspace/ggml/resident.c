// SPDX-License-Identifier: MIT
#include "resident.h"

#include <errno.h>

#include "npu.h"
#include "product.h"
#include "report.h"

struct batch {
	struct ggml_tensor *const *nodes;
	struct weight *weights[RESIDENT_MOST_PRODUCTS];
	unsigned int count;
	unsigned int current;	/* how many, from the first, had weights that are up to date */
};

static int run(struct rkaccel_queue *queue, struct ahead *ahead, struct batch *batch)
{
	struct rkaccel_matmul_desc descs[RESIDENT_MOST_PRODUCTS + AHEAD_MOST_PRODUCTS];
	struct matrix input = matrix_of(batch->nodes[0]->src[1]);
	struct rkaccel_job *job;
	unsigned int guesses;
	int err;

	for (unsigned int i = 0; i < batch->count; i++)
		descs[i] = product_describe(&input, batch->weights[i]->packed,
					    batch->nodes[i]->data);
	guesses = ahead_plan(ahead, batch->weights[batch->count - 1], &input, descs + batch->count);

	err = rkaccel_matmul_start(queue, descs, batch->count + guesses, &job);
	if (err)
		return err;
	totals.batches++;

	/* The hashing runs beside the NPU, while this thread would only wait. */
	if (guesses)
		ahead_seal(ahead);
	for (unsigned int i = 0; i < batch->count; i++) {
		if (weight_is_current(batch->weights[i], batch->nodes[i]->src[0]) &&
		    batch->current == i)
			batch->current++;
	}
	return rkaccel_job_wait(job);
}

/* Sets @stale if the first node's weights were out of date, and so have left the store. */
static unsigned int attempt(struct rkaccel_queue *queue, struct ahead *ahead,
			    struct ggml_tensor *const *nodes, unsigned int count, bool *stale)
{
	struct batch batch = { .nodes = nodes };
	int err;

	for (; batch.count < count; batch.count++) {
		batch.weights[batch.count] = store_get(nodes[batch.count]->src[0]);
		if (!batch.weights[batch.count])
			break;
	}
	if (!batch.count)
		return 0;

	err = run(queue, ahead, &batch);
	if (err == -ENOMEM)
		store_retreat();
	if (npu_succeeded(err, nodes[0]->src[0]->name)) {
		*stale = !batch.current;
	} else {
		ahead_discard(ahead);
		batch.current = 0;
	}
	for (unsigned int i = 0; i < batch.count; i++)
		weight_put(batch.weights[i]);
	return batch.current;
}

unsigned int resident_compute(struct rkaccel_queue *queue, struct ahead *ahead,
			      struct ggml_tensor *const *nodes, unsigned int count)
{
	unsigned int done = 1;
	bool stale = false;

	if (!ahead_take(ahead, nodes[0]))
		done = attempt(queue, ahead, nodes, count, &stale);
	if (stale)
		done = attempt(queue, ahead, nodes, count, &stale);
	for (unsigned int i = 0; i < done; i++)
		product_count(nodes[i], true);
	return done;
}
