// SPDX-License-Identifier: MIT
/* Hands one row of a large buffer to the NPU and back. A product then reads that row. */
#include <string.h>

#include "client.h"
#include "rows.h"

#define BUFFER_BYTES	((size_t)64 << 20)
#define ROW_OFFSET	(BUFFER_BYTES / 2)
#define K		4096
#define N		32

struct row {
	struct reference problem;
	struct client *client;
};

/* The NPU is left with zeros, and the CPU's cache with the row. */
static int write_row(void *context)
{
	struct row *row = context;
	struct client *client = row->client;

	memset(client->a.data + ROW_OFFSET, 0, row->problem.input_bytes);
	if (bo_to_npu(client, &client->a) || bo_clear(client, &client->c))
		return -1;
	memcpy(client->a.data + ROW_OFFSET, row->problem.input, row->problem.input_bytes);
	return 0;
}

static int run(void *context, uint64_t *done_ns)
{
	struct row *row = context;
	struct client *client = row->client;
	size_t size = row->problem.input_bytes;

	(void)done_ns;
	return bo_sync(client, &client->a, DRM_ROCKET_BO_SYNC_TO_DEVICE, ROW_OFFSET, size) ?:
	       bo_sync(client, &client->a, DRM_ROCKET_BO_SYNC_TO_CPU, ROW_OFFSET, size);
}

static int check(void *context)
{
	struct row *row = context;
	struct client *client = row->client;

	if (client_submit(client, client->jobs, client->job_count) || bo_to_cpu(client, &client->c))
		return -1;
	return problem_check(client->bench, &row->problem, client->c.data);
}

static int prepare(struct row *row)
{
	struct client *client = row->client;

	if (problem_create(client->bench, &row->problem, RKACCEL_F16, 1, K, N, 1) ||
	    client_load(client, &row->problem, 1, ROW_OFFSET, BUFFER_BYTES) ||
	    bo_create(client, row->problem.output_bytes, &client->c))
		return -1;
	client->products[client->product_count++] = (struct product){
		.shape = problem_shape(&row->problem, 1, N), .a = ROW_OFFSET,
	};
	return client_plan(client);
}

int bench_cache(struct bench *bench)
{
	struct row row = { .client = client_open(bench) };
	const struct section section = { "cache", 1, write_row, run, check, &row };
	int err = !row.client || prepare(&row) ? -1 : bench_measure(bench, &section);

	client_close(row.client);
	reference_free(&row.problem);
	return err;
}
