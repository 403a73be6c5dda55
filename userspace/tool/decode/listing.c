// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/number.h"
#include "../common/text.h"
#include "listing.h"
#include "word.h"

bool listing_refuse(struct listing *listing, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(listing->error, sizeof(listing->error), format, arguments);
	va_end(arguments);
	return false;
}

void listing_note(struct listing *listing, const char *format, ...)
{
	va_list arguments;

	if (listing->note_count == LISTING_MAX_NOTES)
		return;
	va_start(arguments, format);
	vsnprintf(listing->notes[listing->note_count++], LISTING_TEXT_SIZE, format, arguments);
	va_end(arguments);
}

bool listing_add_word(struct listing *listing, uint64_t word)
{
	if (listing->word_count == LISTING_MAX_WORDS)
		return listing_refuse(listing, "more than the limit of %u words",
				      LISTING_MAX_WORDS);
	listing->words[listing->word_count++] = word;
	return true;
}

bool listing_add_task(struct listing *listing, struct listing_task task)
{
	if (listing->task_count == LISTING_MAX_TASKS)
		return listing_refuse(listing, "more than the limit of %u tasks",
				      LISTING_MAX_TASKS);
	listing->tasks[listing->task_count++] = task;
	return true;
}

void listing_skip_line(struct listing *listing, uint32_t number)
{
	if (!listing->skipped_lines++)
		listing->first_skipped_line = number;
}

char *listing_next_line(const struct listing *listing, const char *line)
{
	size_t at = line ? line - listing->text + strlen(line) + 1 : 0;

	return at < listing->text_size ? listing->text + at : NULL;
}

const char *listing_fact(const struct listing *listing, const char *key)
{
	for (uint32_t i = 0; i < listing->fact_count; i++)
		if (!strcmp(listing->facts[i].key, key))
			return listing->facts[i].value;
	return NULL;
}

bool listing_number(const struct listing *listing, const char *key, uint64_t *number)
{
	const char *value = listing_fact(listing, key);

	return value && read_unsigned(value, UINT64_MAX, number);
}

bool listing_task_failed(const struct listing *listing, const struct listing_task *task)
{
	return listing->failed && task->number == listing->failed_task;
}

static bool starts_with(const uint8_t *data, size_t size, const char *mark)
{
	return size >= strlen(mark) && !memcmp(data, mark, strlen(mark));
}

/* Undoes what editors and browsers do: byte-order marks, UTF-16, line ends, odd blanks. */
static void split_lines(struct listing *listing, const uint8_t *data, size_t size)
{
	bool little = starts_with(data, size, "\xff\xfe");
	bool big = starts_with(data, size, "\xfe\xff");
	size_t step = little || big ? 2 : 1, at = little || big ? 2 : 0, used = 0;
	unsigned int previous = 0;

	if (starts_with(data, size, BYTE_ORDER_MARK))
		at = strlen(BYTE_ORDER_MARK);
	for (; at + step <= size; at += step) {
		unsigned int code = step == 1 ? data[at] : data[at + big] | data[at + little] << 8;

		if (code == NO_BREAK_SPACE && (previous == NO_BREAK_LEAD || isascii(previous))) {
			used -= previous == NO_BREAK_LEAD;
			code = ' ';
		}
		listing->ends_in_newline = code == '\n' || code == '\r';
		if (!listing->ends_in_newline) {
			listing->text[used++] = (char)(!code ? ' ' : code > UINT8_MAX ? '?' : code);
		} else if (code == '\r' || previous != '\r') {
			while (used && isblank((unsigned char)listing->text[used - 1]))
				used--;
			listing->text[used++] = '\0';
		}
		previous = code;
	}
	listing->text[used] = '\0';
	listing->text_size = used;
}

/* An enable word ends a task, and the zeros up to the next command are its padding. */
static void split_tasks(struct listing *listing)
{
	struct listing_task task = { .words = listing->words };
	bool enabled = false;

	for (uint32_t i = 0; i < listing->word_count; i++) {
		if (enabled && listing->words[i]) {
			if (!listing_add_task(listing, task))
				return;
			task = (struct listing_task){ .number = task.number + 1,
						      .words = &listing->words[i] };
			enabled = false;
		}
		enabled |= word_is_enable(listing->words[i]);
		task.count++;
	}
	listing_add_task(listing, task);
}

struct listing *listing_read(const void *data, size_t size)
{
	struct listing *listing = calloc(1, sizeof(*listing));

	if (!listing)
		return NULL;
	if (!size) {
		listing_refuse(listing, "it is empty");
	} else if (size > LISTING_MAX_BYTES) {
		listing_refuse(listing, "more than the limit of %u MiB", LISTING_MAX_BYTES >> 20);
	} else if (!listing_read_binary(listing, data, size)) {
		listing->text = malloc(size + 1);
		if (!listing->text) {
			free(listing);
			return NULL;
		}
		split_lines(listing, data, size);
		if (!listing_read_dump(listing) && !listing_read_hex(listing))
			listing_refuse(listing,
				       "no regcmd words, devcoredump or register snapshot");
	}
	if (*listing->error)
		return listing;
	if (listing->kind == LISTING_REGCMD)
		split_tasks(listing);
	if (listing->skipped_lines)
		listing_note(listing, "Lines that were not understood: %u, starting with line %u.",
			     listing->skipped_lines, listing->first_skipped_line);
	return listing;
}

void listing_free(struct listing *listing)
{
	free(listing->text);
	free(listing);
}
