// SPDX-License-Identifier: GPL-2.0-only
/*
 * job_instructions [ROUNDS]: prints the guest instructions that a warm one-task job takes, of many
 * that run back to back. It is the mean of the middle batch, since the kernel's other work falls
 * into some. With ROUNDS, that many are profiled as one batch.
 */
#include "job.h"
#include "model.h"

#define BATCHES		15
#define BATCH_ROUNDS	400
/* For what the boot, or loading the module, has left to do. */
#define SETTLE_S	3

static uint64_t mean_of(const struct job *job, unsigned long rounds)
{
	uint64_t start = counter("instructions");

	for (unsigned long i = 0; i < rounds; i++)
		REQUIRE(!job_submit(job) && !bo_wait(&job->product.c));
	return (counter("instructions") - start) / rounds;
}

static int compare_counts(const void *left, const void *right)
{
	uint64_t x = *(const uint64_t *)left, y = *(const uint64_t *)right;

	return (x > y) - (x < y);
}

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 0) : BATCH_ROUNDS;
	size_t batches = argc > 1 ? 1 : BATCHES;
	struct job *job = job_create(accel_open());
	uint64_t means[BATCHES];

	sleep(SETTLE_S);
	REQUIRE(rounds && job_passes(job, 0));
	product_clear(&job->product);
	REQUIRE(argc == 1 || !rig_configure("profile=on"));
	for (size_t i = 0; i < batches; i++)
		means[i] = mean_of(job, rounds);
	REQUIRE(!rig_configure("profile=off"));
	REQUIRE(product_is_right(&job->product));
	qsort(means, batches, sizeof(*means), compare_counts);
	printf("%ju\n", (uintmax_t)means[batches / 2]);
	return 0;
}
