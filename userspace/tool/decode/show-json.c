// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <printbuf.h>
#include <stdio.h>
#include <string.h>

#include "../common/json-output.h"
#include "show.h"
#include "word.h"

#define FORMAT_VERSION	1

static void put_register(struct json_object *object, const struct register_info *info,
			 uint32_t offset, uint32_t value)
{
	struct json_object *fields;

	put_count(object, "offset", offset);
	put_text(object, "name", info ? info->name : NULL);
	put_count(object, "value", value);
	fields = put_object(object, "fields");
	for (const struct register_field *field = info ? info->fields : NULL; field && field->name;
	     field++)
		put_count(fields, field->name, register_field_value(field, value));
}

/* Makes a word's object only while it is printed: all of them at once could take a gigabyte. */
static int print_word(struct json_object *placeholder, struct printbuf *out, int level, int flags)
{
	uint64_t word = json_object_get_uint64(placeholder);
	struct json_object *object = json_object_new_object();
	char line[WORD_LINE_SIZE];
	const char *text;
	int result;

	(void)level;
	/* As text, since many readers of JSON keep only 53 bits of a number. */
	snprintf(line, sizeof(line), "0x%016" PRIx64, word);
	put_text(object, "word", line);
	put_count(object, "target", word_target(word));
	put_register(object, word_register(word), word_offset(word), word_value(word));
	text = json_object_to_json_string_ext(object, flags & ~JSON_C_TO_STRING_PRETTY);
	result = printbuf_memappend(out, text, (int)strlen(text));
	json_object_put(object);
	return result;
}

static void put_words(struct json_object *object, const struct listing_task *task)
{
	struct json_object *words = put_array(object, "words");

	for (uint32_t i = 0; i < task->count; i++) {
		struct json_object *word = json_object_new_uint64(task->words[i]);

		json_object_set_serializer(word, print_word, NULL, NULL);
		json_object_array_add(words, word);
	}
}

static void put_trap(struct json_object *object, enum trap trap)
{
	put_text(object, "name", trap_catalogue[trap].name);
	put_text(object, "effect", trap_catalogue[trap].effect);
	put_text(object, "source", trap_catalogue[trap].source);
}

static bool put_task(struct json_object *object, const struct listing *listing, uint32_t index)
{
	const struct listing_task *task = &listing->tasks[index];
	struct json_object *findings;
	struct task_verdict verdict;
	bool trapped = false;

	traps_examine(listing, index, &verdict);
	put_count(object, "task", task->number);
	put_text(object, "summary", verdict.summary);
	put_value(object, "address",
		  task->submitted ? json_object_new_uint64(task->address) : NULL);
	put_count(object, "word_count", task->count);
	put_flag(object, "failed", listing_task_failed(listing, task));
	put_flag(object, "checked", verdict.checked);
	findings = put_array(object, "findings");
	for (enum trap trap = 0; trap < TRAP_KINDS; trap++) {
		struct json_object *finding;

		if (!verdict.traps[trap].level)
			continue;
		finding = append_object(findings);
		put_trap(finding, trap);
		put_text(finding, "level", show_level(verdict.traps[trap].level));
		put_text(finding, "detail", verdict.traps[trap].detail);
		trapped |= verdict.traps[trap].level == LEVEL_TRAP;
	}
	return trapped;
}

static void put_state(struct json_object *report, const struct listing *listing)
{
	struct json_object *facts = put_object(report, "facts");
	struct json_object *registers = put_array(report, "registers");
	struct json_object *events = put_array(report, "events");
	struct json_object *notes = put_array(report, "notes");

	for (uint32_t i = 0; i < listing->fact_count; i++)
		put_text(facts, listing->facts[i].key, listing->facts[i].value);
	for (uint32_t i = 0; i < listing->register_count; i++)
		put_register(append_object(registers), register_at(listing->registers[i].offset),
			     listing->registers[i].offset, listing->registers[i].value);
	for (uint32_t i = 0; i < listing->event_count; i++)
		append_text(events, listing->events[i]);
	for (uint32_t i = 0; i < listing->note_count; i++)
		append_text(notes, listing->notes[i]);
}

bool show_listing_json(const struct listing *listing, bool with_words)
{
	struct json_object *report = json_object_new_object(), *tasks;
	bool trapped = false;

	put_count(report, "version", FORMAT_VERSION);
	put_text(report, "input", show_kind(listing->kind));
	put_value(report, "failed_task",
		  listing->failed ? json_object_new_uint64(listing->failed_task) : NULL);
	put_state(report, listing);
	tasks = put_array(report, "tasks");
	for (uint32_t i = 0; i < listing->task_count; i++) {
		struct json_object *task = append_object(tasks);

		trapped |= put_task(task, listing, i);
		if (with_words)
			put_words(task, &listing->tasks[i]);
	}
	put_flag(report, "passed", !trapped && !listing_shows_failure(listing));
	print_json(report);
	return trapped;
}

void show_catalogue_json(void)
{
	struct json_object *report = json_object_new_object(), *traps;

	put_count(report, "version", FORMAT_VERSION);
	traps = put_array(report, "traps");
	for (enum trap trap = 0; trap < TRAP_KINDS; trap++) {
		struct json_object *entry = append_object(traps);

		put_trap(entry, trap);
		put_text(entry, "unseen", trap_catalogue[trap].unseen);
	}
	print_json(report);
}
