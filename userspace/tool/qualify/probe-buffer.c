// SPDX-License-Identifier: MIT
/* Steps that use the convolution buffer as the driver does not. */
#include "qualify.h"
#include "raw.h"

static bool run_raw(struct probe *probe, unsigned int core, struct raw_job *job,
		    enum raw_task from, enum raw_task to)
{
	return went_well(probe, 1U << core, raw_run(job, from, to));
}

/*
 * A right answer after the operand has left memory shows that the task did not fetch it. No chain
 * ends in reuse, which is another step's subject.
 */
static bool reuses(struct probe *probe, unsigned int core, struct raw_job *job)
{
	raw_load(job);
	if (!run_raw(probe, core, job, RAW_FIRST, RAW_FIRST))
		return false;
	raw_wipe_shared(job);
	return run_raw(probe, core, job, RAW_SECOND, RAW_LAST) && !*raw_check(job).text;
}

static void try_core(struct probe *probe, unsigned int core, struct raw_job *job)
{
	for (uint32_t round = 0; round < probe->rounds && undecided(probe); round++) {
		raw_load(job);
		if (job->kind == RAW_TIGHT_BANKS ?
		    run_raw(probe, core, job, RAW_FIRST, RAW_FIRST) &&
		    run_raw(probe, core, job, RAW_SECOND, RAW_SECOND) :
		    run_raw(probe, core, job, RAW_FIRST, RAW_LAST))
			went_well(probe, 1U << core, raw_check(job));
	}
	if (undecided(probe) && job->kind != RAW_TIGHT_BANKS && !reuses(probe, core, job))
		decide(probe, OUTCOME_SKIPPED,
		       phrase("right answers, but core %u was not seen to skip the fetch", core));
}

static void probe_raw(struct probe *probe, enum raw_kind kind, const char *success)
{
	also_set(probe, CHAIN_TASKS, USUAL_CHAIN);
	for_each_core(core, probe->cores) {
		struct raw_job job;

		if (went_well(probe, 1U << core, raw_open(&job, kind, core)))
			try_core(probe, core, &job);
		raw_close(&job);
	}
	decide(probe, OUTCOME_PASSED, phrase("%s", success));
}

void probe_weight_reuse(struct probe *probe)
{
	probe_raw(probe, RAW_WEIGHT_REUSE, "right even after B had left memory");
}

void probe_data_reuse(struct probe *probe)
{
	probe_raw(probe, RAW_DATA_REUSE, "right even after A had left memory");
}

void probe_tight_banks(struct probe *probe)
{
	probe_raw(probe, RAW_TIGHT_BANKS, "right with a kernel group that fills its one bank");
}
