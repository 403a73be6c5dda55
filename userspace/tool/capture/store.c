// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/list.h"
#include "../decode/word.h"
#include "format.h"
#include "store.h"

#define TASK_NAME	"task-%04u.txt"
#define HASH_FACTOR	0x9e3779b97f4a7c15ULL

struct piece {
	uint64_t hash;
	struct extent extent;
};

struct task_file {
	const uint64_t *words;
	uint32_t count;
	char name[TASK_NAME_SIZE];
};

static bool succeeded(struct store *store, bool success)
{
	if (!success && !store->error)
		store->error = errno ?: EIO;
	return !store->error;
}

static int create_file(struct store *store, const char *name)
{
	int fd = openat(store->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);

	succeeded(store, fd >= 0);
	store->names_unsynced = true;
	return fd;
}

static bool extend(struct store *store, int fd, uint64_t *end, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size && !store->error;) {
		ssize_t step = pwrite(fd, (const char *)bytes + done, size - done,
				      (off_t)(*end + done));

		if (succeeded(store, step > 0))
			done += step;
	}
	if (!store->error)
		*end += size;
	return !store->error;
}

int store_create(struct store *store, const char *path)
{
	int parent;

	/* It will hold the user's weights and inputs. */
	if (mkdir(path, S_IRWXU))
		return errno;
	*store = (struct store){
		.directory = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
		.snapshot = zeroed(PIECE_BYTES),
		.stored = zeroed(PIECE_BYTES),
	};
	if (store->directory < 0) {
		succeeded(store, false);
		rmdir(path);
		return store->error;
	}
	store->sequence = create_file(store, SEQUENCE_FILE);
	store->data = create_file(store, DATA_FILE);
	store->lines = open_memstream(&store->text, &store->text_size);
	if (!succeeded(store, store->lines)) {
		store_discard(store, path);
		return store->error;
	}
	parent = openat(store->directory, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (parent >= 0) {
		fsync(parent);
		close(parent);
	}
	store_line(store, FORMAT_NAME " %d", FORMAT_VERSION);
	return 0;
}

void store_close(struct store *store)
{
	close(store->sequence);
	close(store->data);
}

void store_discard(struct store *store, const char *path)
{
	char name[TASK_NAME_SIZE];

	for (uint32_t number = 1; number <= store->task_files; number++) {
		snprintf(name, sizeof(name), TASK_NAME, number);
		unlinkat(store->directory, name, 0);
	}
	unlinkat(store->directory, SEQUENCE_FILE, 0);
	unlinkat(store->directory, DATA_FILE, 0);
	rmdir(path);
}

void store_line(struct store *store, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	succeeded(store, vfprintf(store->lines, format, arguments) >= 0 &&
			 fputc('\n', store->lines) != EOF);
	va_end(arguments);
}

static uint32_t without_final_zeros(const uint8_t *bytes, uint32_t size)
{
	while (size && !*(const uint64_t *)(bytes + size - sizeof(uint64_t)))
		size -= sizeof(uint64_t);
	return size;
}

static uint64_t hash_of(const uint64_t *words, size_t count)
{
	uint64_t hash = count;

	for (size_t i = 0; i < count; i++)
		hash = (hash ^ words[i] ^ hash >> 32) * HASH_FACTOR;
	return hash;
}

static int compare_pieces(const void *a, const void *b)
{
	const struct piece *first = a, *second = b;

	return (first->hash > second->hash) - (first->hash < second->hash);
}

static bool holds(struct store *store, struct extent extent, const uint8_t *bytes, uint32_t length)
{
	return extent.length == length &&
	       (!length || (pread(store->data, store->stored, length, (off_t)extent.position) ==
			    (ssize_t)length && !memcmp(store->stored, bytes, length)));
}

bool store_piece(struct store *store, const uint8_t *memory, uint32_t size, struct extent *extent)
{
	uint32_t length = without_final_zeros(memory, size);
	struct piece piece = { .extent = { length ? store->data_bytes : 0, length } };
	struct piece **known;

	if (store->error || holds(store, *extent, memory, length))
		return false;

	/* Another thread of the client may be writing. */
	memcpy(store->snapshot, memory, length);
	piece.hash = hash_of((const uint64_t *)store->snapshot, length / sizeof(uint64_t));
	known = (struct piece **)tfind(&piece, &store->pieces, compare_pieces);
	if (known && holds(store, (*known)->extent, store->snapshot, length)) {
		*extent = (*known)->extent;
		return true;
	}
	if (extend(store, store->data, &store->data_bytes, store->snapshot, length) && !known)
		succeeded(store, tsearch(copy_of(&piece, sizeof(piece)), &store->pieces,
					 compare_pieces));
	store->data_unsynced = true;
	*extent = piece.extent;
	return true;
}

static int compare_tasks(const void *a, const void *b)
{
	const struct task_file *first = a, *second = b;

	if (first->count != second->count)
		return first->count < second->count ? -1 : 1;
	return memcmp(first->words, second->words, first->count * sizeof(uint64_t));
}

static void write_task(struct store *store, const struct task_file *task)
{
	int fd = create_file(store, task->name);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
	char line[WORD_LINE_SIZE];

	succeeded(store, file);
	if (!file)
		return;
	for (uint32_t i = 0; i < task->count; i++)
		fprintf(file, "%s\n", word_format(line, task->words[i]));
	succeeded(store, !fflush(file) && !ferror(file) && !fdatasync(fd));
	fclose(file);
}

const char *store_task(struct store *store, const void *words, uint32_t count)
{
	struct task_file key = { .words = words, .count = count }, *task;
	struct task_file **known = (struct task_file **)tfind(&key, &store->tasks, compare_tasks);

	if (known)
		return (*known)->name;
	store->words += count;
	errno = EFBIG;
	if (!succeeded(store, store->words <= MAX_TOTAL_WORDS))
		return "";

	task = copy_of(&key, sizeof(key));
	task->words = copy_of(words, count * sizeof(uint64_t));
	snprintf(task->name, sizeof(task->name), TASK_NAME, ++store->task_files);
	succeeded(store, tsearch(task, &store->tasks, compare_tasks));
	write_task(store, task);
	return task->name;
}

void store_rewind(struct store *store, uint64_t sequence_bytes)
{
	store->sequence_bytes = sequence_bytes;
	succeeded(store, !ftruncate(store->sequence, (off_t)sequence_bytes));
}

void store_commit(struct store *store)
{
	uint64_t before = store->sequence_bytes;

	succeeded(store, !fflush(store->lines));
	errno = EFBIG;
	succeeded(store, before + store->text_size <= MAX_TEXT_BYTES);
	succeeded(store, !store->data_unsynced || !fdatasync(store->data));
	succeeded(store, !store->names_unsynced || !fsync(store->directory));
	store->data_unsynced = false;
	store->names_unsynced = false;

	if (!extend(store, store->sequence, &store->sequence_bytes, store->text,
		    store->text_size) ||
	    !succeeded(store, !fdatasync(store->sequence)))
		store_rewind(store, before);
	succeeded(store, !fseek(store->lines, 0, SEEK_SET));
}
