// SPDX-License-Identifier: MIT
/* What became of a replayed job, in words and as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../common/base.h"
#include "format.h"
#include "player.h"

static const char *const reasons[] = {
	[DRM_ROCKET_REASON_STALL] = "it hung",
	[DRM_ROCKET_REASON_TOO_LONG] = "it ran too long",
	[DRM_ROCKET_REASON_MMU_FAULT] = "an MMU fault",
	[DRM_ROCKET_REASON_DMA_ERROR] = "a bus error",
	[DRM_ROCKET_REASON_CORE_LOST] = "its core was lost",
};

static const char *reason_of(const struct outcome *outcome)
{
	uint32_t reason = outcome->status.reason;

	return reason < COUNT(reasons) ? reasons[reason] : NULL;
}

void print_outcome(const struct outcome *outcome, const struct recorded_job *job, uint32_t previous)
{
	if (outcome->refusal)
		printf("refused by the driver: %s", strerror(-outcome->refusal));
	else if (outcome->result == JOB_OVERDUE)
		printf("overdue: it took as long as mainline's timeout, so it has probably hung");
	else if (outcome->result)
		printf("failed with %s", job_result_name(outcome->result));
	else if (outcome->differing_bytes)
		printf("differs in %" PRIu64 " bytes, first at offset %" PRIu64 " of buffer %u",
		       outcome->differing_bytes, outcome->offset, outcome->buffer);
	else
		printf(outcome->compared ? "matches" : "ends well, with no output to compare");

	if (reason_of(outcome))
		printf(": %s in task %u on core %u", reason_of(outcome), outcome->status.task,
		       outcome->status.core);
	if (outcome->status.reason == DRM_ROCKET_REASON_MMU_FAULT)
		printf(" at 0x%08llx", outcome->status.fault_address);
	if (outcome->result && previous)
		printf(", after job %u", previous);
	if (!job->result || strcmp(job->result, RESULT_OK) != 0)
		printf(" (recorded: %s)", job->result ?: "it never ended");
	puts(outcome->edited ? " (edited)" : "");
}

void put_outcome(struct json_object *object, const struct outcome *outcome)
{
	put_text(object, "result", job_result_name(outcome->refusal ?: outcome->result));
	put_flag(object, "refused", outcome->refusal != 0);
	put_flag(object, "edited", outcome->edited);
	put_flag(object, "compared", outcome->compared);
	put_count(object, "differing_bytes", outcome->differing_bytes);
	if (outcome->differing_bytes) {
		put_count(object, "buffer", outcome->buffer);
		put_count(object, "offset", outcome->offset);
	}
	if (reason_of(outcome)) {
		put_count(object, "core", outcome->status.core);
		put_count(object, "task", outcome->status.task);
		put_count(object, "fault_address", outcome->status.fault_address);
	}
}
