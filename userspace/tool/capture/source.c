// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/status.h"
#include "../common/text.h"
#include "source.h"

#define QUOTE(value)	#value
#define TEXT_OF(macro)	QUOTE(macro)

int open_inside(int directory, const char *name, uint64_t *size, const char **why)
{
	struct stat status;
	int fd;

	*why = "it is not a plain file in the capture's own directory";
	if (strchr(name, '/'))
		return -1;
	/* Before opening it, since merely opening a device can have an effect. */
	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW)) {
		*why = strerror(errno);
		return -1;
	}
	if (!S_ISREG(status.st_mode))
		return -1;
	*size = status.st_size;
	fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	*why = fd < 0 ? strerror(errno) : NULL;
	return fd;
}

const char *source_open(struct source *source, int directory)
{
	const char *why;
	uint64_t size;
	int fd = open_inside(directory, source->name, &size, &why);

	if (fd < 0)
		return why;
	if (size > MAX_TEXT_BYTES) {
		close(fd);
		return "it is past the limit of " TEXT_OF(MAX_TEXT_MIB) " MiB";
	}
	source->file = fdopen(fd, "r");
	return source->file ? NULL : strerror(errno);
}

bool source_error(struct source *source, const char *format, ...)
{
	struct phrase message = FORMATTED(format);

	if (!source->failed)
		complain(STATUS_USAGE, "%s/%s:%u: %s", source->directory, source->name,
			 source->line_number ?: 1, message.text);
	source->failed = true;
	return false;
}

static bool read_line(struct source *source)
{
	int byte = getc_unlocked(source->file);
	size_t length = 0;

	if (byte != EOF)
		source->line_number++;
	else if (!ferror(source->file))
		return false;
	for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(source->file)) {
		if (!byte)
			return source_error(source, "a NUL byte; save the file as UTF-8");
		if (length == MAX_LINE_BYTES)
			return source_error(source, "the limit is %d bytes in a line",
					    MAX_LINE_BYTES);
		source->line[length++] = (char)byte;
	}
	source->line[length] = '\0';
	if (byte == '\r') {
		byte = getc_unlocked(source->file);
		if (byte != '\n')
			ungetc(byte, source->file);
	}
	return !ferror(source->file) || source_error(source, "cannot read: %m");
}

char *source_next(struct source *source)
{
	while (!source->failed && read_line(source)) {
		char *start = source->line, *end = strchrnul(start, '#');

		if (has_prefix(start, BYTE_ORDER_MARK))
			start += strlen(BYTE_ORDER_MARK);
		while (end > start && isspace((unsigned char)end[-1]))
			end--;
		*end = '\0';
		while (isspace((unsigned char)*start))
			start++;
		if (*start)
			return start;
	}
	return NULL;
}
