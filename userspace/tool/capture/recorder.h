/* SPDX-License-Identifier: MIT */
/*
 * Makes the command's ioctls in its place, on the same open file, and writes down what they do.
 * One job runs at a time, so what a buffer holds before and after each is known.
 */
#ifndef CAPTURE_RECORDER_H
#define CAPTURE_RECORDER_H

#include "intercept.h"
#include "job.h"
#include "store.h"

#define REASON_SIZE	200

struct watched_buffer {
	uint32_t number, handle;
	uint64_t address, size;
	uint8_t *memory;
	/* What the capture says each piece holds. */
	struct extent *pieces;
	/* Our wait took this error, and the client's next PREP_BO is owed it. */
	int error;
};

/* One open file of the NPU, and so one address space. */
struct watched_client {
	uint32_t number;
	struct device device;
	LIST(struct watched_buffer) buffers;
};

struct recorder {
	struct store store;
	LIST(struct watched_client) open;
	uint32_t clients, buffers, jobs, failed_jobs, refused_jobs;
	/* Why nothing more is recorded, or empty. The command goes on. */
	char stopped[REASON_SIZE];
};

/* recorder.c */
call_handler record_call;
FORMAT(2) void stop_recording(struct recorder *recorder, const char *format, ...);
/* Returns whether the recording goes on. */
bool commit_recording(struct recorder *recorder);

/* clients.c. This gives NULL for a call to another device. */
struct watched_client *client_of_call(struct recorder *recorder, const struct call *call);
struct watched_buffer *buffer_of_handle(const struct watched_client *client, uint32_t handle);
/* Each answers the ioctl, like a call_handler. */
int watch_create(struct recorder *recorder, struct watched_client *client, const struct call *call);
int watch_import(struct recorder *recorder, struct watched_client *client, const struct call *call);
int watch_close(struct recorder *recorder, struct watched_client *client, const struct call *call);
int watch_wait(const struct watched_client *client, const struct call *call);

#endif
