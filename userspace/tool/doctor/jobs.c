// SPDX-License-Identifier: MIT
/* Products with known answers. Each uses one feature more than those before it, to blame that. */
#include <errno.h>
#include <rocket_accel.h>
#include <string.h>
#include <unistd.h>

#include "../../reference/reference.h"
#include "doctor.h"

#define SEED		1
/* A NaN in fp32, so an element that was never written cannot pass. */
#define UNWRITTEN	0xff
/* The RK3588's registers begin here, so any more RAM lies above 4 GiB. */
#define LOW_MEMORY	0xf0000000LL

struct product {
	enum rkaccel_type input;
	uint32_t m, k, n;
	uint32_t margin;	/* bytes on each side of a row of C, which must stay as they are */
};

/* One dense task each. */
static const struct product plain[] = {
	{ RKACCEL_I8, 8, 64, 32, 0 }, { RKACCEL_F16, 8, 64, 32, 0 },
};

static const struct product column_tiles[] = {
	{ RKACCEL_I8, 16, 64, 64, 256 }, { RKACCEL_F16, 16, 64, 48, 192 },
};

/* Long enough for the cores to overlap. The first is too narrow for column tiles. */
static const struct product shared[] = {
	{ RKACCEL_F16, 576, 512, 16, 0 }, { RKACCEL_F16, 8, 1024, 288, 0 },
};

struct attempt {
	struct reference reference;
	struct rkaccel_queue *queue;
	struct rkaccel_weights *b;
	struct rkaccel_matmul_op op;
};

static int execute(struct rkaccel_device *device, uint32_t cores, struct attempt *attempt)
{
	const struct reference *reference = &attempt->reference;
	const struct rkaccel_weights_desc b = {
		.type = reference->desc.input_type,
		.k = reference->desc.input_channels,
		.n = reference->desc.output_channels,
		.data = reference->desc.weights,
	};
	struct rkaccel_matmul_op *op = &attempt->op;
	int err = rkaccel_queue_create(device, cores, RKACCEL_PRIORITY_NORMAL, &attempt->queue) ?:
		  rkaccel_weights_create(device, &b, &attempt->b) ?:
		  rkaccel_buffer_create(device, reference->input_bytes, &op->a.buffer) ?:
		  rkaccel_buffer_create(device, op->m * op->c.pitch, &op->c.buffer);

	if (err)
		return err;
	op->b = attempt->b;
	memcpy(rkaccel_buffer_data(op->a.buffer), reference->input, reference->input_bytes);
	memset(rkaccel_buffer_data(op->c.buffer), UNWRITTEN, op->m * op->c.pitch);
	return rkaccel_matmul_submit(attempt->queue, op, 1) ?: rkaccel_buffer_wait(op->c.buffer);
}

static struct phrase explain_failure(struct rkaccel_queue *queue)
{
	struct phrase error = phrase("%s", rkaccel_last_error());
	struct rkaccel_queue_status status;

	if (queue && !rkaccel_queue_get_status(queue, &status) && status.failures)
		return phrase("%s", rkaccel_reason_text(status.reason));
	return error;
}

static struct phrase judge(const struct attempt *attempt)
{
	const struct rkaccel_matrix *c = &attempt->op.c;
	const unsigned char *row = rkaccel_buffer_data(c->buffer);
	struct reference_verdict verdict;
	int err = reference_check(&attempt->reference, row + c->offset, c->pitch,
				  REFERENCE_EVERY_ELEMENT, &verdict);

	if (err)
		return err == -EDOM ? phrase("a wrong answer: %s", verdict.detail) :
				      phrase("out of memory");
	for (uint32_t y = 0; y < attempt->op.m; y++, row += c->pitch)
		for (size_t x = 0; x < c->offset; x++)
			if (row[x] != UNWRITTEN || row[c->pitch - 1 - x] != UNWRITTEN)
				return phrase("a write outside row %u of the result", y);
	return (struct phrase){ "" };
}

/* Returns what went wrong. */
static struct phrase try_product(struct rkaccel_device *device, uint32_t cores,
				 const struct product *product)
{
	enum rkaccel_type output = product->input == RKACCEL_I8 ? RKACCEL_I32 : RKACCEL_F32;
	struct attempt attempt = {
		.op.m = product->m,
		.op.c_type = output,
		.op.c.offset = product->margin,
		.op.c.pitch = product->n * rkaccel_type_size(output) + 2UL * product->margin,
	};
	struct phrase error;

	if (reference_init_matmul(&attempt.reference, product->input, output, product->m,
				  product->k, product->n, SEED))
		error = phrase("out of memory");
	else if (execute(device, cores, &attempt))
		error = explain_failure(attempt.queue);
	else
		error = judge(&attempt);

	rkaccel_queue_destroy(attempt.queue);
	rkaccel_buffer_destroy(attempt.op.a.buffer);
	rkaccel_buffer_destroy(attempt.op.c.buffer);
	rkaccel_weights_destroy(attempt.b);
	reference_free(&attempt.reference);
	return error;
}

static struct phrase try_products(struct rkaccel_device *device, uint32_t cores,
				  const struct product *products, size_t count)
{
	struct phrase error = { "" };

	for (size_t i = 0; i < count && !*error.text; i++)
		error = try_product(device, cores, &products[i]);
	return error;
}

/* All at once, since the remedy for one core depends on the others. */
static void try_cores(struct examination *exam)
{
	struct rkaccel_info info = { 0 };

	rkaccel_get_info(exam->device, &info);
	for_each_core(core, exam->bound_cores) {
		struct phrase *error = &exam->core_errors[core];

		if (info.core_mask >> core & 1)
			*error = try_products(exam->device, 1U << core, plain, COUNT(plain));
		else
			*error = phrase("the driver has taken it out of service");
		if (!*error->text) {
			exam->right_cores |= 1U << core;
			exam->facts |= FACT_RIGHT_ANSWER;
		}
	}
}

static void prescribe_option(struct finding *finding, const char *name, int value)
{
	prescribe(finding, "echo 'options rocket %s=%d' | sudo tee /etc/modprobe.d/rkaccel-%s.conf",
		  name, value, name);
}

/* Tables first, then buffers: each step costs more low memory. */
static bool prescribe_low_memory(const struct examination *exam, struct finding *finding)
{
	bool own_tables = exam->features & DRM_ROCKET_FEATURE_OWN_TABLES;

	if (exam->right_cores || (own_tables && exam->features & DRM_ROCKET_FEATURE_DMA32) ||
	    (long long)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) <= LOW_MEMORY)
		return false;

	advise(finding, "No core works, and there is memory above 4 GiB, which the NPU may not "
			"reach. This keeps its %s below:", own_tables ? "buffers" : "page tables");
	if (own_tables) {
		prescribe_option(finding, "dma32", 1);
		prescribe(finding, RELOAD);
	} else {
		prescribe(finding, INSTALL_OVERLAY " --with dma32" AND_REBOOT);
	}
	return true;
}

void check_core(struct examination *exam, struct finding *finding)
{
	unsigned int core = finding->core;
	struct phrase device = core_device(core);

	if (!(exam->bound_cores >> core & 1)) {
		conclude(finding, VERDICT_SKIPPED, "the driver does not have this core");
		return;
	}
	if (!(exam->right_cores >> core & 1) && !*exam->core_errors[core].text)
		try_cores(exam);
	if (exam->right_cores >> core & 1) {
		conclude(finding, VERDICT_OK, "right answers in int8 and fp16");
		return;
	}

	conclude(finding, VERDICT_FAILED, "core %u: %s", core, exam->core_errors[core].text);
	if (prescribe_low_memory(exam, finding))
		return;
	advise(finding, "The fix starts the core afresh. If it fails again, run only the first "
			"half to work without it, and report this with the output of: " SHOW_LOG);
	prescribe(finding, "echo %s | sudo tee " PLATFORM "/drivers/rocket/unbind", device.text);
	prescribe(finding, "echo %s | sudo tee " PLATFORM "/drivers/rocket/bind", device.text);
}

/* The check has the name of the module parameter. */
static void fail_default(struct finding *finding, const char *what, const char *error)
{
	conclude(finding, VERDICT_FAILED, "%s: %s", what, error);
	advise(finding, "The module parameter %s=0 turns this off, at some cost in speed. Please "
			"report it, with this output.", finding->check);
	prescribe(finding, "echo 0 | sudo tee " MODULE "/parameters/%s", finding->check);
	prescribe_option(finding, finding->check, 0);
}

void check_column_tiles(struct examination *exam, struct finding *finding)
{
	static const char what[] = "writing part of each row of a result";
	struct phrase error = { "" };

	if (!(exam->features & DRM_ROCKET_FEATURE_COLUMN_TILES)) {
		conclude(finding, VERDICT_SKIPPED, "turned off by column_tiles=0");
		return;
	}
	for_each_core(core, exam->right_cores)
		if (!*error.text)
			error = try_products(exam->device, 1U << core, column_tiles,
					     COUNT(column_tiles));
	exam->column_tiles_work = !*error.text;
	if (exam->column_tiles_work)
		conclude(finding, VERDICT_OK, "%s works", what);
	else
		fail_default(finding, what, error.text);
}

static uint64_t jobs_done(struct rkaccel_device *device, unsigned int core)
{
	struct rkaccel_core_stats stats = { 0 };

	rkaccel_get_core_stats(device, core, &stats);
	return stats.jobs;
}

void check_split_cores(struct examination *exam, struct finding *finding)
{
	uint32_t cores = exam->right_cores, idle = 0;
	struct phrase what = phrase("one product on %s at once", name_cores(cores).text), error;
	uint64_t before[RKACCEL_MAX_CORES] = { 0 };

	if (!(exam->features & DRM_ROCKET_FEATURE_SPLIT_CORES)) {
		conclude(finding, VERDICT_SKIPPED, "turned off by split_cores=0");
		return;
	}
	if (__builtin_popcount(cores) == 1) {
		conclude(finding, VERDICT_SKIPPED, "needs two cores that work");
		return;
	}

	for_each_core(core, cores)
		before[core] = jobs_done(exam->device, core);
	error = try_products(exam->device, cores, shared,
			     exam->column_tiles_work ? COUNT(shared) : 1);
	for_each_core(core, cores)
		if (jobs_done(exam->device, core) == before[core])
			idle |= 1U << core;

	if (*error.text)
		fail_default(finding, what.text, error.text);
	else if (idle)
		conclude(finding, VERDICT_SKIPPED, "the driver gave no part of the product to %s",
			 name_cores(idle).text);
	else
		conclude(finding, VERDICT_OK, "%s works", what.text);
}
