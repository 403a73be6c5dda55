// SPDX-License-Identifier: MIT
/* One tiny task from submit to wake, through the same two stock ioctls under either driver. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "client.h"
#include "rows.h"

/* The job that has been timed on boards. */
#define M	8
#define K	64
#define N	16
#define ROUNDS	CLIENT_MAX_PRODUCTS

/* Each round has an output of its own, so that all can be checked afterwards. */
struct jobs {
	struct reference problem;
	struct client *client;
	struct bo outputs[ROUNDS];
	struct drm_rocket_job jobs[ROUNDS];
};

static int run(void *context, uint64_t *done_ns)
{
	struct jobs *jobs = context;

	(void)done_ns;
	for (uint32_t i = 0; i < ROUNDS; i++)
		if (client_submit(jobs->client, &jobs->jobs[i], 1) ||
		    bo_to_cpu(jobs->client, &jobs->outputs[i]))
			return -1;
	return 0;
}

static int warm_up(void *context)
{
	struct jobs *jobs = context;
	int err = run(jobs, NULL);

	for (uint32_t i = 0; i < ROUNDS && !err; i++)
		err = bo_clear(jobs->client, &jobs->outputs[i]);
	return err;
}

static int check(void *context)
{
	struct jobs *jobs = context;
	int err = 0;

	for (uint32_t i = 0; i < ROUNDS && !err; i++)
		err = problem_check(jobs->client->bench, &jobs->problem, jobs->outputs[i].data);
	return err;
}

static int prepare(struct jobs *jobs)
{
	struct client *client = jobs->client;

	if (problem_create(client->bench, &jobs->problem, RKACCEL_F16, M, K, N, 1) ||
	    client_load(client, &jobs->problem, 1, 0, 0))
		return -1;
	for (uint32_t i = 0; i < ROUNDS; i++) {
		if (bo_create(client, jobs->problem.output_bytes, &jobs->outputs[i]))
			return -1;
		/* The client has no C of its own, so the offset is the address. */
		client->products[client->product_count++] = (struct product){
			.shape = problem_shape(&jobs->problem, M, N), .c = jobs->outputs[i].address,
		};
	}
	if (client_plan(client))
		return -1;
	for (uint32_t i = 0; i < ROUNDS; i++) {
		jobs->jobs[i] = client->jobs[0];
		jobs->jobs[i].tasks = (uintptr_t)&client->tasks[i];
		jobs->jobs[i].task_count = 1;
		jobs->jobs[i].out_bo_handles = (uintptr_t)&jobs->outputs[i].handle;
	}
	return 0;
}

static int measure_on(struct jobs *jobs, const char *name, int cpu)
{
	const struct section section = { name, ROUNDS, warm_up, run, check, jobs };
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return bench_fail(jobs->client->bench, "cannot move to CPU %d: %s", cpu,
				  strerror(errno));
	return bench_measure(jobs->client->bench, &section);
}

/* The cost depends on whether the waiter shares the interrupt's CPU, so that is not left open. */
static int measure(struct jobs *jobs)
{
	int first = 0, last = CPU_SETSIZE - 1, err;
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return bench_fail(jobs->client->bench, "cannot list the CPUs: %s", strerror(errno));
	while (!CPU_ISSET(first, &allowed))
		first++;
	while (!CPU_ISSET(last, &allowed))
		last--;
	err = measure_on(jobs, "job", first);
	if (!err && last != first)
		err = measure_on(jobs, "job_last_cpu", last);
	sched_setaffinity(0, sizeof(allowed), &allowed);
	return err;
}

int bench_job(struct bench *bench)
{
	struct jobs *jobs = calloc(1, sizeof(*jobs));
	int err;

	if (!jobs)
		return bench_fail(bench, "out of memory");
	jobs->client = client_open(bench);
	err = !jobs->client || prepare(jobs) ? -1 : measure(jobs);

	for (uint32_t i = 0; i < ROUNDS; i++)
		bo_unmap(&jobs->outputs[i]);
	client_close(jobs->client);
	reference_free(&jobs->problem);
	free(jobs);
	return err;
}
