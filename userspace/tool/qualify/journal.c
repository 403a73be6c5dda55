// SPDX-License-Identifier: MIT
/* What has been tried. The file is replaced whole, so a power cut leaves the old one or the new. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "../common/pool.h"
#include "../common/root.h"
#include "../common/tree.h"
#include "qualify.h"

#define JOURNAL_FORMAT	1
#define JOURNAL_LIMIT	(4 << 20)

static const char *const outcome_names[OUTCOMES] = {
	[OUTCOME_UNTRIED] = "untried",
	[OUTCOME_SKIPPED] = "skipped",
	[OUTCOME_TRYING] = "trying",
	[OUTCOME_PASSED] = "passed",
	[OUTCOME_FAILED] = "failed",
	[OUTCOME_HUNG] = "hung",
};

const char *outcome_name(enum outcome outcome)
{
	return outcome_names[outcome];
}

static const char *get_text(const struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

/* What results hold for. Nothing here tells one board from another of its kind. */
static struct json_object *describe_system(void)
{
	struct json_object *system = json_object_new_object();

	put_text(system, "board", first_line(TREE_RUNNING "/compatible").text);
	put_text(system, "kernel", first_line("/proc/sys/kernel/osrelease").text);
	put_text(system, "version", rkaccel_version());
	put_text(system, "driver_version", first_line(MODULE "/version").text);
	put_text(system, "driver_source", first_line(MODULE "/srcversion").text);
	return system;
}

bool journal_is_current(const struct journal *journal)
{
	struct json_object *system = describe_system();
	bool same = json_object_equal(system, json_object_object_get(journal->root, "system"));

	json_object_put(system);
	return same;
}

void journal_restart(struct journal *journal)
{
	put_value(journal->root, "system", describe_system());
	for_each_step(step)
		if (journal_outcome(journal, step) != OUTCOME_HUNG)
			json_object_object_del(journal->steps, step->name);
}

static const char *journal_path(const struct journal *journal)
{
	return pool_format("%s/journal.json", journal->directory);
}

static enum outcome outcome_of(const struct json_object *record)
{
	enum outcome outcome = OUTCOME_UNTRIED;

	while (outcome < OUTCOMES && strcmp(get_text(record, "status"), outcome_names[outcome]))
		outcome++;
	return outcome;
}

static bool is_whole(const struct journal *journal)
{
	if (!json_object_is_type(journal->steps, json_type_object) ||
	    !json_object_is_type(json_object_object_get(journal->root, "system"), json_type_object))
		return false;
	for_each_step(step)
		if (journal_record(journal, step) &&
		    outcome_of(journal_record(journal, step)) == OUTCOMES)
			return false;
	return true;
}

enum status journal_open(struct journal *journal, const char *directory)
{
	const char *path;
	struct blob file;
	int error, format;

	journal->directory = directory;
	path = journal_path(journal);
	error = root_read(AT_FDCWD, path, JOURNAL_LIMIT, &file);
	if (error == -ENOENT) {
		journal->root = json_object_new_object();
		journal->steps = json_object_new_object();
		put_count(journal->root, "format", JOURNAL_FORMAT);
		journal_restart(journal);
		put_value(journal->root, "steps", journal->steps);
		return STATUS_OK;
	}
	if (error)
		return complain(STATUS_FAILED, "cannot read %s: %s", path, root_strerror(error));

	journal->root = json_tokener_parse(file.data);
	journal->steps = json_object_object_get(journal->root, "steps");
	format = json_object_get_int(json_object_object_get(journal->root, "format"));
	if (format > JOURNAL_FORMAT)
		return complain(STATUS_FAILED, "%s has format %d, and needs a later rkaccel", path,
				format);
	if (format != JOURNAL_FORMAT || !is_whole(journal))
		return complain(STATUS_FAILED, "%s is damaged; move it away to start afresh", path);
	return STATUS_OK;
}

enum status journal_save(const struct journal *journal)
{
	return save_json(journal_path(journal), journal->root);
}

struct json_object *journal_put(struct journal *journal, const struct step *step,
				enum outcome outcome, const char *detail)
{
	struct json_object *record = json_object_new_object();

	put_text(record, "status", outcome_names[outcome]);
	put_text(record, "detail", detail);
	put_value(journal->steps, step->name, record);
	return record;
}

struct json_object *journal_record(const struct journal *journal, const struct step *step)
{
	return json_object_object_get(journal->steps, step->name);
}

enum outcome journal_outcome(const struct journal *journal, const struct step *step)
{
	struct json_object *record = journal_record(journal, step);

	return record ? outcome_of(record) : OUTCOME_UNTRIED;
}

const char *journal_detail(const struct journal *journal, const struct step *step)
{
	return get_text(journal_record(journal, step), "detail");
}

bool has_passed(const struct journal *journal, const char *name)
{
	for (; name; name = find_step(name)->needs)
		if (journal_outcome(journal, find_step(name)) != OUTCOME_PASSED)
			return false;
	return true;
}

bool has_failed(const struct journal *journal, const char *name)
{
	enum outcome outcome = journal_outcome(journal, find_step(name));

	return outcome == OUTCOME_FAILED || outcome == OUTCOME_HUNG;
}

bool needs_retry_after_reset(const struct journal *journal)
{
	return journal_outcome(journal, find_step("first_after_reset")) == OUTCOME_FAILED;
}

uint32_t good_cores(const struct journal *journal)
{
	uint32_t cores = 0;

	for_each_step(step)
		if (step->kind == STEP_CORE && has_passed(journal, step->name))
			cores |= 1U << step->core;
	return cores;
}
