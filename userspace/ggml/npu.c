// SPDX-License-Identifier: MIT
#include "npu.h"

#include <errno.h>
#include <pthread.h>

#include "message.h"
#include "report.h"

/* Each failure can cost a timeout, so a broken NPU must not be tried for every layer. */
#define MOST_FAILURES_IN_A_ROW	3

struct rkaccel_device *npu;

/* Protects estimate_queue: ggml asks from any thread, and before it has made a stream. */
static pthread_mutex_t estimate_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rkaccel_queue *estimate_queue;

static atomic_uint failures_in_a_row;
static atomic_bool given_up;

/* Returns NULL, or why @device cannot serve. */
static const char *prepare(struct rkaccel_device *device)
{
	struct rkaccel_info info;

	if (rkaccel_get_info(device, &info))
		return rkaccel_last_error();
	if (!(info.features & RKACCEL_FEATURE_EXTENDED))
		return "the driver is mainline's rocket, which does not report a failed job";
	if (rkaccel_queue_create(device, 0, RKACCEL_PRIORITY_NORMAL, &estimate_queue))
		return rkaccel_last_error();
	return NULL;
}

void npu_open(void)
{
	struct rkaccel_device *device = NULL;
	const char *fault = rkaccel_open(NULL, &device) ? rkaccel_last_error() : prepare(device);

	if (fault) {
		say("%s; the CPU does all the work (see rkaccel doctor)", fault);
		rkaccel_close(device);
		return;
	}
	npu = device;
}

bool npu_in_service(void)
{
	return !given_up;
}

bool npu_succeeded(int err, const char *what)
{
	if (!err) {
		failures_in_a_row = 0;
		return true;
	}

	/* No job has failed, and a retreat or another stream's progress can cure these. */
	if (err == -ENOMEM || err == -ENOSPC || err == -EBUSY) {
		say_once("no room to multiply by %s, so the CPU computes what does not fit: %s",
			 what, err == -ENOMEM ? "out of memory" : rkaccel_last_error());
		return false;
	}

	totals.failures++;
	say("the NPU failed on %s, which the CPU now computes: %s", what, rkaccel_last_error());
	if (++failures_in_a_row >= MOST_FAILURES_IN_A_ROW && !atomic_exchange(&given_up, true))
		say("%d failures in a row; the CPU does all further work (see rkaccel doctor)",
		    MOST_FAILURES_IN_A_ROW);
	return false;
}

int npu_estimate(const struct rkaccel_weights_desc *b, uint32_t m,
		 struct rkaccel_estimate *estimate)
{
	int err;

	pthread_mutex_lock(&estimate_lock);
	err = rkaccel_matmul_estimate(estimate_queue, b, m, estimate);
	pthread_mutex_unlock(&estimate_lock);
	if (err == -ENODEV && !atomic_exchange(&given_up, true))
		say("%s; the CPU does all further work (see rkaccel doctor)", rkaccel_last_error());
	return err;
}
