// SPDX-License-Identifier: GPL-2.0-only
/* Prints the median count of guest instructions from submitting a warm one-task job to the wake. */
#include "job.h"
#include "model.h"

#define ROUNDS		201
/* Lets the scheduler free the job, as it would while a client reads the result. */
#define PAUSE_US	200

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

int main(void)
{
	struct job *job = job_create(accel_open());
	uint64_t counts[ROUNDS];

	for (unsigned int i = 0; i < ROUNDS; i++) {
		uint64_t start = counter("instructions");

		REQUIRE(!job_submit(job) && !bo_wait(&job->product.c));
		counts[i] = counter("instructions") - start;
		usleep(PAUSE_US);
	}
	REQUIRE(product_is_right(&job->product));

	qsort(counts, ROUNDS, sizeof(*counts), compare);
	printf("%ju\n", (uintmax_t)counts[ROUNDS / 2]);
	return 0;
}
