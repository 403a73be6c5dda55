// SPDX-License-Identifier: MIT
#include <string.h>

#include "../decode/word.h"
#include "program/registers.h"
#include "sequence.h"

bool program_has_link(const struct program *program)
{
	const uint64_t *tail;

	if (program->words.count < ROCKET_TAIL_WORDS)
		return false;
	tail = program->words.at + program->words.count - ROCKET_TAIL_WORDS;
	return word_offset(tail[0]) == ROCKET_PC_BASE_ADDRESS &&
	       word_offset(tail[1]) == ROCKET_PC_REGISTER_AMOUNTS;
}

/* The index of the first buffer that ends above @address. */
static uint32_t first_above(const struct client *client, uint64_t address)
{
	uint32_t low = 0, high = client->buffers.count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;
		const struct buffer *buffer = client->buffers.at[middle];

		if (buffer->address + buffer->size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct buffer *client_buffer_at(const struct client *client, uint64_t address)
{
	uint32_t index = first_above(client, address);

	if (index == client->buffers.count || client->buffers.at[index]->address > address)
		return NULL;
	return client->buffers.at[index];
}

bool client_add_buffer(struct buffer *buffer)
{
	struct client *client = buffer->client;
	uint32_t index = first_above(client, buffer->address);
	uint32_t later = client->buffers.count - index;

	if (later && client->buffers.at[index]->address < buffer->address + buffer->size)
		return false;
	APPEND(client->buffers, buffer);
	memmove((void *)&client->buffers.at[index + 1], (void *)&client->buffers.at[index],
		later * sizeof(struct buffer *));
	client->buffers.at[index] = buffer;
	return true;
}

void client_remove_buffer(const struct buffer *buffer)
{
	struct client *client = buffer->client;
	uint32_t index = first_above(client, buffer->address);

	client->buffers.count--;
	memmove((void *)&client->buffers.at[index], (void *)&client->buffers.at[index + 1],
		(client->buffers.count - index) * sizeof(struct buffer *));
}
