// SPDX-License-Identifier: MIT
/* rkaccel trace replay */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <node.h>
#include <rkaccel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../trace/trace.h"
#include "format.h"
#include "player.h"
#include "window.h"

static const char usage[] =
	"Usage: rkaccel trace replay DIRECTORY [OPTION...]\n\n"
	"Runs the jobs of a capture, and compares their outputs with the recorded ones.\n\n"
	"  --core N|any   the core for every job (default: the first in service)\n"
	"  --jobs LIST    run only these, such as 3 or 1,7-9\n"
	"  --device PATH  the NPU's node (default: the first in /dev/accel)\n"
	"  --check        only read the capture and list its jobs; needs no NPU\n"
	"  --json         print one JSON object\n\n"
	"Exit status: 0 all jobs pass, 1 one fails or differs, 2 bad arguments or a bad capture.\n";

static const char *const reasons[] = {
	[DRM_ROCKET_REASON_STALL] = "it hung",
	[DRM_ROCKET_REASON_TOO_LONG] = "it ran too long",
	[DRM_ROCKET_REASON_MMU_FAULT] = "an MMU fault",
	[DRM_ROCKET_REASON_DMA_ERROR] = "a bus error",
	[DRM_ROCKET_REASON_CORE_LOST] = "its core was lost",
};

struct range {
	unsigned long first, last;
};

struct replay {
	struct sequence sequence;
	const char *device, *core;
	bool check_only;
	LIST(struct range) chosen;
	/* One core, or 0 to leave the choice to the driver. */
	uint32_t core_mask;
	uint32_t to_run, ran, failed, differing, previous;
	struct json_object *jobs;
};

static bool parse_ranges(struct replay *replay, char *text)
{
	do {
		struct range range;

		if (!isdigit((unsigned char)*text))
			return false;
		range.first = strtoul(text, &text, 10);
		range.last = *text == '-' && isdigit((unsigned char)text[1]) ?
			     strtoul(text + 1, &text, 10) : range.first;
		if (range.last < range.first)
			return false;
		APPEND(replay->chosen, range);
	} while (*text++ == ',');
	return !text[-1];
}

static bool in_range(const struct range *range, const struct step *step)
{
	return step->kind == STEP_JOB && step->job->number >= range->first &&
	       step->job->number <= range->last;
}

static bool is_chosen(const struct replay *replay, const struct step *step)
{
	FOR_EACH(range, replay->chosen)
		if (in_range(range, step))
			return true;
	return step->kind == STEP_JOB && !replay->chosen.count;
}

static enum status count_chosen(struct replay *replay)
{
	FOR_EACH(range, replay->chosen) {
		bool found = false;

		FOR_EACH(step, replay->sequence.steps)
			found |= in_range(range, step);
		if (!found)
			return complain(STATUS_USAGE, "the capture has no job %lu", range->first);
	}
	FOR_EACH(step, replay->sequence.steps)
		replay->to_run += is_chosen(replay, step);
	return STATUS_OK;
}

/* Finds out, before any job runs, whether this driver can do what is asked. */
static enum status choose_core(struct replay *replay)
{
	bool any = replay->core && !strcmp(replay->core, "any");
	int fd = rka_node_open(replay->device);
	struct device device;

	if (fd < 0)
		return complain(STATUS_FAILED, "%s", rkaccel_last_error());
	device = device_of(fd);
	rka_node_close(fd);

	if (!device.extended) {
		if (replay->core && !any)
			return complain(STATUS_FAILED,
					"mainline rocket cannot run a job on a chosen core");
		FOR_EACH(step, replay->sequence.steps)
			if (is_chosen(replay, step) && step->job->job.kind != JOB_SUBMIT)
				return complain(STATUS_FAILED,
						"job %u needs %s, which mainline rocket lacks",
						step->job->number,
						job_kind_names[step->job->job.kind]);
	} else if (!any) {
		replay->core_mask = replay->core ? 1U << (*replay->core - '0') :
						   device.core_mask & -device.core_mask;
		if (!(replay->core_mask & device.core_mask))
			return complain(STATUS_FAILED, "core %s is not in service",
					replay->core ?: "0");
	}
	return STATUS_OK;
}

static const char *reason_of(const struct outcome *outcome)
{
	uint32_t reason = outcome->status.reason;

	return reason < sizeof(reasons) / sizeof(*reasons) ? reasons[reason] : NULL;
}

static void print_outcome(const struct replay *replay, const struct recorded_job *job,
			  const struct outcome *outcome)
{
	if (outcome->refusal)
		printf("refused by the driver: %s", strerror(-outcome->refusal));
	else if (outcome->result == JOB_OVERDUE)
		printf("overdue: it took as long as mainline's timeout, so it has probably hung");
	else if (outcome->result)
		printf("failed with %s", job_result_name(outcome->result));
	else if (outcome->differing_bytes)
		printf("differs in %" PRIu64 " bytes, first at offset %" PRIu64 " of buffer %u",
		       outcome->differing_bytes, outcome->offset, outcome->buffer);
	else
		printf(outcome->compared ? "matches" : "ends well, with no output to compare");

	if (reason_of(outcome))
		printf(": %s in task %u on core %u", reason_of(outcome), outcome->status.task,
		       outcome->status.core);
	if (outcome->status.reason == DRM_ROCKET_REASON_MMU_FAULT)
		printf(" at 0x%08llx", outcome->status.fault_address);
	if (outcome->result && replay->previous)
		printf(", after job %u", replay->previous);
	if (!job->result || strcmp(job->result, RESULT_OK) != 0)
		printf(" (recorded: %s)", job->result ?: "it never ended");
	puts(outcome->edited ? " (edited)" : "");
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text ? json_object_new_string(text) : NULL);
}

static void add_outcome(struct json_object *object, const struct outcome *outcome)
{
	add_text(object, "result", job_result_name(outcome->refusal ?: outcome->result));
	json_object_object_add(object, "refused", json_object_new_boolean(outcome->refusal != 0));
	json_object_object_add(object, "edited", json_object_new_boolean(outcome->edited));
	json_object_object_add(object, "compared", json_object_new_boolean(outcome->compared));
	put_count(object, "differing_bytes", outcome->differing_bytes);
	if (outcome->differing_bytes) {
		put_count(object, "buffer", outcome->buffer);
		put_count(object, "offset", outcome->offset);
	}
	if (reason_of(outcome)) {
		put_count(object, "core", outcome->status.core);
		put_count(object, "task", outcome->status.task);
		put_count(object, "fault_address", outcome->status.fault_address);
	}
}

/* Names the job before it runs, in case the board does not survive it. */
static struct json_object *announce(struct replay *replay, const struct recorded_job *recorded)
{
	const struct job *job = &recorded->job;
	struct json_object *object;

	if (!json_output) {
		printf("job %u, %s of %u %s: ", recorded->number, job_kind_names[job->kind],
		       job->tasks.count + job->products.count, job->tasks.count ? "tasks" :
		       "products");
		fflush(stdout);
		return NULL;
	}
	object = json_object_new_object();
	put_count(object, "job", recorded->number);
	add_text(object, "kind", job_kind_names[job->kind]);
	put_count(object, "tasks", job->tasks.count);
	put_count(object, "products", job->products.count);
	add_text(object, "recorded", recorded->result);
	json_object_array_add(replay->jobs, object);
	return object;
}

static void take_job(struct replay *replay, const struct step *step)
{
	bool as_recorded = false;

	if (is_chosen(replay, step)) {
		struct json_object *object = announce(replay, step->job);
		struct outcome outcome = play_job(&replay->sequence, step, replay->core_mask);

		if (object)
			add_outcome(object, &outcome);
		else
			print_outcome(replay, step->job, &outcome);
		replay->ran++;
		replay->failed += outcome.refusal || outcome.result;
		replay->differing += outcome.differing_bytes != 0;
		replay->previous = step->job->number;
		as_recorded = outcome.compared && !outcome.differing_bytes;
	}
	/* So each job has its recorded inputs, whatever became of those before it. */
	if (!as_recorded)
		FOR_EACH(output, step->job->outputs)
			buffer_load(output);
}

static int take_step(struct replay *replay, const struct step *step)
{
	int err = 0, fd;

	switch (step->kind) {
	case STEP_OPEN:
		fd = rka_node_open(replay->device);
		return fd < 0 ? fd : window_open(step->client, device_of(fd), replay->core_mask);
	case STEP_CLOSE:
		window_close(step->client);
		break;
	case STEP_BUFFER:
		window_add(step->buffer);
		break;
	case STEP_FREE:
		window_remove(step->buffer);
		break;
	case STEP_LOAD:
	case STEP_JOB:
		err = window_settle(step->client);
		if (!err && step->kind == STEP_LOAD)
			buffer_load(&step->contents);
		else if (!err)
			take_job(replay, step);
	}
	return err;
}

static enum status run_steps(struct replay *replay)
{
	enum status status = choose_core(replay);

	for (const struct step *step = replay->sequence.steps.at;
	     !status && replay->ran < replay->to_run; step++) {
		int err = take_step(replay, step);

		if (err)
			status = complain(STATUS_FAILED, "%s/" SEQUENCE_FILE ":%u: cannot %s: %s",
					  replay->sequence.directory, step->line,
					  step->kind == STEP_OPEN ? "open the NPU" :
					  "put the buffers at their recorded addresses",
					  strerror(-err));
	}
	return status;
}

static enum status summarise(const struct replay *replay)
{
	bool passed = !replay->failed && !replay->differing;
	struct json_object *object;

	if (json_output) {
		object = json_object_new_object();
		json_object_object_add(object, "passed", json_object_new_boolean(passed));
		json_object_object_add(object, "stopped",
				       json_object_new_boolean(replay->sequence.stopped));
		put_count(object, "ran", replay->ran);
		put_count(object, "failed", replay->failed);
		put_count(object, "differing", replay->differing);
		json_object_object_add(object, "jobs", replay->jobs);
		print_json(object);
	} else {
		if (replay->sequence.stopped)
			puts("The capture stopped before its command ended; see its last line.");
		if (!replay->check_only)
			printf("%u jobs ran, %u failed, %u differ\n", replay->ran, replay->failed,
			       replay->differing);
	}
	return passed ? STATUS_OK : STATUS_FAILED;
}

static enum status replay_directory(struct replay *replay, const char *directory)
{
	enum status status;

	if (!sequence_read(&replay->sequence, directory) || count_chosen(replay))
		return STATUS_USAGE;
	replay->jobs = json_object_new_array();
	if (replay->check_only) {
		FOR_EACH(step, replay->sequence.steps)
			if (is_chosen(replay, step) && !announce(replay, step->job))
				printf("recorded: %s\n", step->job->result ?: "it never ended");
		return summarise(replay);
	}
	status = run_steps(replay);
	return status ?: summarise(replay);
}

static bool is_core(const char *text)
{
	return !strcmp(text, "any") ||
	       (*text >= '0' && *text < '0' + DRM_ROCKET_MAX_CORES && !text[1]);
}

enum status replay_command(int argc, char **argv)
{
	static const struct option options[] = {
		{ "core", required_argument, NULL, 'c' },
		{ "jobs", required_argument, NULL, 'l' },
		{ "device", required_argument, NULL, 'd' },
		{ "check", no_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	static struct replay replay;
	int option;

	opterr = 0;
	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'c':
			if (!is_core(optarg))
				return complain(STATUS_USAGE, "--core is 0, 1, 2 or any, not '%s'",
						optarg);
			replay.core = optarg;
			break;
		case 'l':
			if (!parse_ranges(&replay, optarg))
				return complain(STATUS_USAGE, "--jobs is like 1,7-9, not '%s'",
						optarg);
			break;
		case 'd':
			replay.device = optarg;
			break;
		case 'n':
			replay.check_only = true;
			break;
		case 'j':
			break;
		case 'h':
			fputs(usage, stdout);
			return STATUS_OK;
		default:
			return complain(STATUS_USAGE,
					"bad option '%s'; see rkaccel trace replay --help",
					argv[optind - 1]);
		}
	}
	if (optind != argc - 1)
		return complain(STATUS_USAGE, "name one capture: rkaccel trace replay DIRECTORY");
	return replay_directory(&replay, argv[optind]);
}
