// SPDX-License-Identifier: MIT
/*
 * Most lines of a log are of no interest, so the text is not split into lines. Every STRIDE bytes,
 * eight bytes are looked up among those that a message's phrase can show at such a place.
 */
#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

#include "../common/text.h"
#include "messages.h"
#include "run.h"
#include "scanner.h"

#define STRIDE		4
#define GRAM		sizeof(uint64_t)
#define HASH_BITS	14
/* How much of a line counts, before and from its phrase. */
#define LINE_HEAD	512
#define LINE_TAIL	1024
/* Enough for the call trace that follows a crash. */
#define CALL_TRACE	((size_t)12 * 1024)
#define LOOKAHEAD	(CALL_TRACE + (size_t)2 * LINE_TAIL)
#define ESCAPE		'\033'
#define LONGEST_ESCAPE	32

struct sample {
	uint64_t gram;
	const struct message *message;
	uint16_t offset, length, next;
};

struct scanner {
	struct analysis *analysis;
	uint16_t buckets[1 << HASH_BITS];
	struct sample samples[1 + MOST_MESSAGES * STRIDE];
	/* Offsets in @text: searched, given to the run, free of escapes, and filled. */
	size_t searched, offered, clean, size;
	uint64_t discarded;
	char text[2 * (LOOKAHEAD + SCANNER_READ_SIZE)];
};

static uint64_t gram_at(const char *text)
{
	uint64_t gram;

	memcpy(&gram, text, GRAM);
	return gram;
}

static size_t bucket_of(uint64_t gram)
{
	return gram * HASH_FACTOR >> (64 - HASH_BITS);
}

struct scanner *scanner_create(struct analysis *analysis)
{
	struct scanner *scanner = calloc(1, sizeof(*scanner));
	uint16_t count = 0;

	if (!scanner)
		return NULL;
	scanner->analysis = analysis;
	for (const struct message *message = messages; message->phrase; message++) {
		uint16_t length = strlen(message->phrase);

		assert(length >= GRAM + STRIDE - 1 && length <= LINE_SLACK);
		for (uint16_t offset = 0; offset < STRIDE; offset++) {
			uint64_t gram = gram_at(message->phrase + offset);
			uint16_t *bucket = &scanner->buckets[bucket_of(gram)];

			scanner->samples[++count] =
				(struct sample){ gram, message, offset, length, *bucket };
			*bucket = count;
		}
	}
	return scanner;
}

/* With its NULs gone, UTF-16 reads as ASCII, whichever its byte order. Returns the new end. */
static char *drop_nuls(char *text, char *end)
{
	char *to = memchr(text, '\0', end - text);

	if (!to)
		return end;
	for (const char *from = to; from < end; from++) {
		*to = *from;
		to += *from != '\0';
	}
	return to;
}

/* The lead byte may lie before @fresh. Returns the new end. */
static char *restore_spaces(const struct scanner *scanner, char *fresh, char *end)
{
	char *first = memchr(fresh, NO_BREAK_SPACE, end - fresh);

	for (char *at = first; at; at = memchr(at + 1, NO_BREAK_SPACE, end - at - 1)) {
		uint8_t before = at > scanner->text ? at[-1] : ' ';

		if (before == NO_BREAK_LEAD) {
			at[-1] = ' ';
			*at = '\0';
		} else if (isascii(before)) {
			*at = ' ';
		}
	}
	return first ? drop_nuls(first, end) : end;
}

/* Of a control sequence such as ESC [ 3 2 m. Only the ESC counts of anything else. */
static size_t escape_length(const char *escape, const char *end)
{
	const char *at = escape + 2;

	if (at >= end || escape[1] != '[')
		return 1;
	while (at < end - 1 && at - escape < LONGEST_ESCAPE - 1 && *at >= '0' && *at <= '?')
		at++;
	return *at >= '@' && *at <= '~' ? at + 1 - escape : 1;
}

/* An escape near the end waits for the rest of itself, unless this is the @last text. */
static void drop_escapes(struct scanner *scanner, bool last)
{
	char *from = scanner->text + scanner->clean, *to = from;
	char *end = scanner->text + scanner->size;

	for (;;) {
		char *escape = memchr(from, ESCAPE, end - from) ?: end;

		if (to != from)
			memmove(to, from, escape - from);
		to += escape - from;
		from = escape;
		if (from == end || (!last && end - from < LONGEST_ESCAPE))
			break;
		from += escape_length(from, end);
	}
	memmove(to, from, end - from);
	scanner->clean = to - scanner->text;
	scanner->size = scanner->clean + (end - from);
}

static const struct sample *sample_at(const struct scanner *scanner, size_t at, size_t earliest)
{
	uint64_t gram = gram_at(scanner->text + at);
	const struct sample *sample;

	for (size_t i = scanner->buckets[bucket_of(gram)]; i; i = sample->next) {
		sample = &scanner->samples[i];
		if (sample->gram == gram && at >= earliest + sample->offset &&
		    !memcmp(scanner->text + at - sample->offset, sample->message->phrase,
			    sample->length))
			return sample;
	}
	return NULL;
}

/* Returns where the search goes on. */
static size_t read_line(struct scanner *scanner, const struct sample *sample, size_t at)
{
	char *phrase = scanner->text + at, *head = phrase - MIN(at, LINE_HEAD);
	size_t tail = MIN(scanner->clean - at, LINE_TAIL);
	char *start = memrchr(head, '\n', phrase - head), *newline = memchr(phrase, '\n', tail);
	char *end = newline ?: phrase + tail, displaced = *end;
	size_t after = end - scanner->text;
	struct line line = {
		.start = start ? start + 1 : head,
		.phrase = phrase,
		.rest = phrase + sample->length,
		.following = end,
		.following_size = MIN(scanner->clean - after, CALL_TRACE),
		.position = scanner->discarded + after,
	};

	*end = '\0';
	message_read(scanner->analysis, sample->message, &line);
	*end = displaced;
	/* An endless line may hold further messages. */
	return newline || tail < LINE_TAIL ? after : at + sample->length;
}

static void search(struct scanner *scanner, size_t limit)
{
	size_t at = scanner->searched, earliest = at;

	while (at < limit + STRIDE - 1) {
		const struct sample *sample = NULL;

		if (__builtin_expect(scanner->buckets[bucket_of(gram_at(scanner->text + at))], 0))
			sample = sample_at(scanner, at, earliest);
		if (sample) {
			at = read_line(scanner, sample, at - sample->offset);
			earliest = at;
		} else {
			at += STRIDE;
		}
	}
	scanner->searched = earliest > limit ? earliest : limit;
}

/* A snapshot's lines have no phrase in common. */
static void offer_lines(struct scanner *scanner, size_t limit)
{
	while (scanner->offered < limit) {
		char *start = scanner->text + scanner->offered;
		size_t most = MIN(scanner->clean - scanner->offered, LINE_TAIL);
		char *end = memchr(start, '\n', most) ?: start + most, displaced = *end;

		*end = '\0';
		snapshot_read_line(&scanner->analysis->run->snapshot, start);
		*end = displaced;
		scanner->offered += end - start + 1;
	}
}

static void scan(struct scanner *scanner, size_t limit)
{
	if (scanner->analysis->run)
		offer_lines(scanner, limit);
	else
		scanner->offered = limit;
	search(scanner, limit);
}

char *scanner_space(struct scanner *scanner)
{
	return scanner->text + scanner->size;
}

void scanner_add(struct scanner *scanner, size_t size)
{
	char *fresh = scanner_space(scanner), *end = drop_nuls(fresh, fresh + size);
	size_t limit, done;

	end = restore_spaces(scanner, fresh, end);
	while ((fresh = memchr(fresh, '\r', end - fresh)))
		*fresh++ = '\n';
	scanner->size = end - scanner->text;
	drop_escapes(scanner, false);
	if (scanner->clean < SCANNER_READ_SIZE)
		return;

	limit = scanner->clean - LOOKAHEAD;
	scan(scanner, limit);
	done = limit - LINE_HEAD;
	memmove(scanner->text, scanner->text + done, scanner->size - done);
	scanner->discarded += done;
	scanner->searched -= done;
	scanner->offered -= done;
	scanner->clean -= done;
	scanner->size -= done;
}

void scanner_finish(struct scanner *scanner)
{
	drop_escapes(scanner, true);
	memset(scanner_space(scanner), 0, (size_t)2 * LINE_SLACK);
	scan(scanner, scanner->size);
	analysis_new_boot(scanner->analysis);
	free(scanner);
}
