// SPDX-License-Identifier: MIT
/*
 * Perfetto's reader sets the rules: slices of one track must nest, so waits are asynchronous
 * pairs; and older releases stop at a key that they do not know and scale times by
 * displayTimeUnit, so traceEvents comes first and that key is left out.
 */
#include <inttypes.h>

#include "../common/json-output.h"
#include "../common/text.h"
#include "perfetto.h"

#define FILE_FORMAT	1
/* The tracks pose as processes and threads, with numbers that Linux gives to none. */
#define PID_MAX_LIMIT	(4 * 1024 * 1024)

enum {
	GROUP_CORES = PID_MAX_LIMIT + 1,
	GROUP_QUEUES,
	GROUP_WAITERS,
	FIRST_CORE_TRACK,
};

enum track { TRACK_JOBS, TRACK_COMMITS, TRACKS };

static int core_track(uint32_t core, enum track track)
{
	return (int)(FIRST_CORE_TRACK + core * TRACKS + track);
}

/* Exact, which a double of a long uptime is not. */
static void add_microseconds(struct json_object *object, const char *key, uint64_t ns)
{
	struct phrase text = phrase("%" PRIu64 ".%03" PRIu64, ns / NS_PER_US, ns % NS_PER_US);

	put_value(object, key, json_object_new_double_s((double)ns / NS_PER_US, text.text));
}

/* Returns the event, and in @args its arguments. */
static struct json_object *new_event(const char *phase, const char *name, int group, int track,
				     uint64_t time, struct json_object **args)
{
	struct json_object *event = json_object_new_object();

	put_text(event, "ph", phase);
	put_text(event, "name", name);
	put_text(event, "cat", "npu");
	put_count(event, "pid", group);
	put_count(event, "tid", track);
	add_microseconds(event, "ts", time);
	*args = json_object_new_object();
	put_value(event, "args", *args);
	return event;
}

static void write_object(struct perfetto *file, struct json_object *object)
{
	fputs(file->separator, file->stream);
	fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN), file->stream);
	json_object_put(object);
	file->separator = ",\n";
}

static void write_slice(struct perfetto *file, struct json_object *event, struct span span)
{
	add_microseconds(event, "dur", span.end - span.start);
	write_object(file, event);
}

static void write_name(struct perfetto *file, int group, int track, const char *name)
{
	struct json_object *args;
	struct json_object *event = new_event("M", group == track ? "process_name" : "thread_name",
					      group, track, 0, &args);

	put_text(args, "name", name);
	write_object(file, event);
}

void perfetto_begin(struct perfetto *file)
{
	if (!file)
		return;
	file->separator = "{\"traceEvents\":[\n";
	write_name(file, GROUP_CORES, GROUP_CORES, "NPU cores");
	write_name(file, GROUP_QUEUES, GROUP_QUEUES, "NPU queues");
	write_name(file, GROUP_WAITERS, GROUP_WAITERS, "NPU waiters");
	for (uint32_t core = 0; core < DRM_ROCKET_MAX_CORES; core++) {
		write_name(file, GROUP_CORES, core_track(core, TRACK_JOBS),
			   phrase("core %u jobs", core).text);
		write_name(file, GROUP_CORES, core_track(core, TRACK_COMMITS),
			   phrase("core %u commits", core).text);
	}
}

void perfetto_end(struct perfetto *file, const struct recording *recording)
{
	struct json_object *metadata;

	if (!file)
		return;
	metadata = json_object_new_object();
	put_count(metadata, "rkaccel_format", FILE_FORMAT);
	put_text(metadata, "clock", "CLOCK_MONOTONIC");
	put_count(metadata, "lost_events", recording->lost_events);
	file->separator = "\n],\"metadata\":";
	write_object(file, metadata);
	fputs("}\n", file->stream);
}

void perfetto_wait(struct perfetto *file, const struct job *job, struct span span)
{
	for (int end = 0; file && end < 2; end++) {
		struct phrase name = phrase("waiting for core %u", job->core);
		struct json_object *args;
		struct json_object *event = new_event(end ? "e" : "b", name.text, GROUP_QUEUES,
						      GROUP_QUEUES, end ? span.end : span.start,
						      &args);
		struct json_object *id = json_object_new_object();

		put_text(id, "local", phrase("0x%" PRIx64, job->id).text);
		put_value(event, "id2", id);
		if (!end) {
			put_count(args, "job", job->id);
			put_count(args, "client", job->client);
		}
		write_object(file, event);
	}
}

void perfetto_job(struct perfetto *file, const struct job *job, const char *submitter,
		  struct span span, const char *reason)
{
	struct json_object *event, *args;

	if (!file)
		return;
	event = new_event("X", *submitter ? submitter : "job", GROUP_CORES,
			  core_track(job->core, TRACK_JOBS), span.start, &args);
	put_count(args, "job", job->id);
	put_count(args, "client", job->client);
	if (job->submitter)
		put_count(args, "thread", job->submitter);
	put_text(args, "reason", reason);
	write_slice(file, event, span);
}

void perfetto_commit(struct perfetto *file, const struct event *commit, struct span span)
{
	struct json_object *event, *args;

	if (!file)
		return;
	event = new_event("X", "commit", GROUP_CORES, core_track(commit->core, TRACK_COMMITS),
			  span.start, &args);
	put_count(args, "job", commit->job);
	put_count(args, "task", commit->task);
	put_count(args, "tasks", commit->tasks);
	write_slice(file, event, span);
}

void perfetto_mark(struct perfetto *file, const struct event *event, const char *name)
{
	struct json_object *mark, *args;

	if (!file)
		return;
	mark = new_event("i", name, GROUP_CORES, core_track(event->core, TRACK_COMMITS),
			 event->time, &args);
	put_text(mark, "s", "t");
	put_count(args, "job", event->job);
	if (*event->outcome)
		put_text(args, "kind", event->outcome);
	write_object(file, mark);
}

void perfetto_wake(struct perfetto *file, int32_t thread, const char *name, struct span span)
{
	struct json_object *event, *args;

	if (!file)
		return;
	event = new_event("X", "interrupt to wake", GROUP_WAITERS, thread, span.start, &args);
	put_text(args, "thread", name);
	write_slice(file, event, span);
}
