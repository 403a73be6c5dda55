// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "qualify.h"

#define KERNEL_LOG	"/dev/kmsg"
#define RECORD_SIZE	8192
#define MOST_LINES	40
/* Other lines may hold addresses, serial numbers or names. */
#define RELEVANT	"^(rocket[ :_]|[^ ]+ fda[0-9a-f]+\\.(npu|iommu):|WARNING: |BUG: |SError)"
/* As a warning, so that a serial console shows the last step of a board that hangs. */
#define ANNOUNCEMENT	"<4>rkaccel qualify: trying %s\n"

int log_begin(const struct step *step)
{
	int fd = open(KERNEL_LOG, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0) {
		dprintf(fd, ANNOUNCEMENT, step->name);
		lseek(fd, 0, SEEK_END);
	}
	return fd;
}

struct json_object *log_end(int fd)
{
	struct json_object *lines = json_object_new_array();
	char record[RECORD_SIZE];
	regex_t relevant;

	if (fd < 0)
		return lines;
	if (regcomp(&relevant, RELEVANT, REG_EXTENDED | REG_NOSUB)) {
		close(fd);
		return lines;
	}
	while (json_object_array_length(lines) < MOST_LINES) {
		ssize_t size = read(fd, record, sizeof(record) - 1);
		char *text;

		/* The log has overwritten what was next. */
		if (size < 0 && errno == EPIPE)
			continue;
		if (size <= 0)
			break;
		/* "priority,sequence,time,flags;text", with unprintable bytes escaped. */
		record[size] = '\0';
		record[strcspn(record, "\n")] = '\0';
		text = strchr(record, ';');
		if (text && !regexec(&relevant, text + 1, 0, NULL, 0))
			json_object_array_add(lines, json_object_new_string(text + 1));
	}
	regfree(&relevant);
	close(fd);
	return lines;
}
