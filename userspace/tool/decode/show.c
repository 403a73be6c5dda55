// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../common/text.h"
#include "show.h"
#include "word.h"

/* Longer runs of zero words are shown as one line. */
#define ZEROS_SHOWN	4

/* Only a dump gives a reason; whoever marks a task by hand says that it stalled. */
static bool has_stalled(const struct listing *listing)
{
	return !strcmp(listing_fact(listing, "reason") ?: "stall", "stall");
}

static void show_state(const struct listing *listing)
{
	for (uint32_t i = 0; i < listing->fact_count; i++) {
		printf("%s  %-20s ", i ? "" : "\n", listing->facts[i].key);
		puts_escaped(listing->facts[i].value);
	}
	for (uint32_t i = 0; i < listing->register_count; i++) {
		const struct listing_register *saved = &listing->registers[i];
		const struct register_info *info = register_at(saved->offset);
		char fields[REGISTER_FIELDS_SIZE];

		register_format_fields(fields, saved->offset, saved->value);
		printf("%s  0x%04x  %s%s= 0x%08x%s%s\n", i ? "" : "\nRegisters\n", saved->offset,
		       info ? info->name : "", info ? " " : "", saved->value, *fields ? "  # " : "",
		       fields);
	}
	for (uint32_t i = 0; i < listing->event_count; i++) {
		printf("%s  ", i ? "" : "\nEvents, oldest first\n");
		puts_escaped(listing->events[i]);
	}
}

static void show_words(const struct listing_task *task)
{
	for (uint32_t i = 0; i < task->count;) {
		char line[WORD_LINE_SIZE];
		uint32_t zeros = 0;

		while (i + zeros < task->count && !task->words[i + zeros])
			zeros++;
		printf("  %4u  %016" PRIx64 "  %s", i, task->words[i],
		       word_format(line, task->words[i]));
		if (zeros > ZEROS_SHOWN)
			printf("  # %u times", zeros);
		putchar('\n');
		i += zeros > ZEROS_SHOWN ? zeros : 1;
	}
}

/* Adds the task's findings to @totals, which has a count for each level. */
static void show_task(const struct listing *listing, uint32_t index, bool with_words,
		      unsigned int *totals)
{
	const struct listing_task *task = &listing->tasks[index];
	struct task_verdict verdict;

	traps_examine(listing, index, &verdict);
	printf("\nTask %u: %s; %u words", task->number, verdict.summary, task->count);
	if (!verdict.checked)
		printf(" of %u", task->submitted);
	if (task->submitted)
		printf(" at 0x%x", task->address);
	if (listing_task_failed(listing, task))
		printf("  <== %s HERE", has_stalled(listing) ? "STALLED" : "FAILED");
	putchar('\n');
	if (!verdict.checked)
		puts("  Its words are cut short, so no trap was looked for.");
	for (enum trap_level level = LEVEL_TRAP; level > LEVEL_CLEAR; level--) {
		for (enum trap trap = 0; trap < TRAP_KINDS; trap++) {
			if (verdict.traps[trap].level != level)
				continue;
			printf("  %s %s: %s\n      %s\n      Source: %s\n", show_level(level),
			       trap_catalogue[trap].name, verdict.traps[trap].detail,
			       trap_catalogue[trap].effect, trap_catalogue[trap].source);
			totals[level]++;
		}
	}
	if (with_words)
		show_words(task);
}

bool show_listing(const struct listing *listing, bool with_words)
{
	unsigned int totals[LEVEL_TRAP + 1] = { 0 };

	printf("Input: %s\n", show_kind(listing->kind));
	show_state(listing);
	for (uint32_t i = 0; i < listing->task_count; i++)
		show_task(listing, i, with_words, totals);

	putchar('\n');
	if (listing->failed)
		printf("The job %s in task %u, counting from 0.\n",
		       has_stalled(listing) ? "stalled" : "failed", listing->failed_task);
	if (listing->task_count)
		printf("Tasks: %u. Traps: %u. Cautions: %u. Some traps do not show; see --traps.\n",
		       listing->task_count, totals[LEVEL_TRAP], totals[LEVEL_CAUTION]);
	for (uint32_t i = 0; i < listing->note_count; i++)
		puts(listing->notes[i]);
	return totals[LEVEL_TRAP];
}

void show_catalogue(void)
{
	for (const struct trap_info *trap = trap_catalogue; trap < trap_catalogue + TRAP_KINDS;
	     trap++) {
		printf("%s\n    %s\n    Source: %s\n", trap->name, trap->effect, trap->source);
		if (trap->unseen)
			printf("    Words do not show %s.\n", trap->unseen);
	}
}
