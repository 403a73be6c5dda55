// SPDX-License-Identifier: MIT
/*
 * The vendor's driver, with the debug lines of github.com/allbilly/rk3588, and its runtime.
 * That driver resets all cores at once, so its incidents have no core until a line names one.
 */
#include "messages.h"
#include "run.h"

#define INTERRUPTED	"ret = -512"

static void learn(struct incident *incident, enum value which, const struct line *line,
		  const char *label)
{
	incident_learn(incident, which, line_number(line, label));
}

static void learn_status(struct incident *incident, const struct line *line)
{
	learn(incident, RAW, line, "raw status: ");
	learn(incident, MASK, line, "require mask: ");
	learn(incident, TASK, line, "task counter: ");
	learn(incident, ELAPSED_US, line, "elapsed time: ");
}

void read_wait(READER_ARGUMENTS)
{
	struct incident *incident = incident_advance(analysis, KIND_LONG_WAIT, UNKNOWN, STEP_WAIT,
						     line);

	incident->values[QUEUED] = line_number(line, "commit elapse time: ") ? UNKNOWN : 1;
}

void read_failed_wait(READER_ARGUMENTS)
{
	enum kind kind = strstr(line->rest, INTERRUPTED) ? KIND_SIGNAL : KIND_TIMEOUT;

	learn_status(incident_advance(analysis, kind, UNKNOWN, STEP_FAILURE, line), line);
}

void read_job_timeout(READER_ARGUMENTS)
{
	incident_advance(analysis, message->kind, UNKNOWN, STEP_TIMEOUT, line);
}

void read_core_state(READER_ARGUMENTS)
{
	int core = core_before(line);
	struct incident *incident;

	if (!strstr(line->rest, "raw status: "))
		return;
	analysis_saw(analysis, DRIVER_VENDOR);
	incident = incident_advance(analysis, message->kind, UNKNOWN,
				    core == UNKNOWN ? STEP_TIMEOUT : STEP_STATE, line);
	learn_status(incident, line);
	if (core == UNKNOWN)
		return;
	incident->cores |= 1U << core;
	if (analysis->cores[core].live.running)
		incident_learn_job(incident, &analysis->cores[core].live);
	track_fail(&analysis->cores[core].live);
	if (analysis->run)
		run_fail(analysis->run, core, UNKNOWN);
}

void read_abort(READER_ARGUMENTS)
{
	incident_advance(analysis, message->kind, UNKNOWN, STEP_TIMEOUT, line)->effects |=
		EFFECT_DROPPED;
}

void read_wrong_irq(READER_ARGUMENTS)
{
	learn_status(incident_start(analysis, message->kind, UNKNOWN, line), line);
}

/* Programs also ask for resets. */
void read_soft_reset(READER_ARGUMENTS)
{
	struct incident *incident = incident_recent(analysis, UNKNOWN, RECOVERY_SECONDS, line);

	if (message->source == FROM_ANYTHING && !strstr(line->start, "RKNPU"))
		return;
	analysis_saw(analysis, DRIVER_VENDOR);
	if (!incident || incident->step == STEP_RESET || incident->step < STEP_FAILURE ||
	    (incident->effects & EFFECT_DROPPED)) {
		analysis->lone_resets++;
		return;
	}
	incident->step = STEP_RESET;
	incident->effects |= EFFECT_RESET;
	incident_quote(incident, line);
}

/* One failure has two lines from the kernel, then two from the runtime, whose clock differs. */
void read_allocation(READER_ARGUMENTS)
{
	static const char *const in_order[] = { "IOVA", "dma map ", "handle", "npu memory" };
	struct incident *incident = &analysis->open[ANY_CORE];
	bool kernel = strstr(line->start, "RKNPU") || strstr(line->start, "rknpu_");
	enum step step = 0;

	if (!kernel && message->source == FROM_ANYTHING && !strstr(line->start, "RKNN") &&
	    !strstr(line->rest, "errstr"))
		return;
	analysis_saw(analysis, kernel ? DRIVER_VENDOR : DRIVER_UNKNOWN);
	while (!strstr(message->phrase, in_order[step]))
		step++;
	if (incident->kind == message->kind && incident->step < step)
		incident_quote(incident, line);
	else
		incident = incident_start(analysis, message->kind, UNKNOWN, line);
	incident->step = step;
	incident->effects |= kernel ? EFFECT_KERNEL_REFUSED : EFFECT_RUNTIME_ERROR;
	learn(incident, BYTES, line, "dma map ");
	learn(incident, BYTES, line, "size: ");
	learn(incident, ERRNO, line, "errno: ");
}

void read_no_device(READER_ARGUMENTS)
{
	struct incident incident;
	char *advice;

	incident_init(analysis, &incident, message->kind, UNKNOWN, line);
	/* The rest of the line is advice that is mostly wrong. */
	advice = strstr(incident.evidence[0], message->phrase);
	if (advice)
		advice[strlen(message->phrase)] = '\0';
	incident.driver = DRIVER_UNKNOWN;
	incident_close(analysis, &incident);
}

void read_failed_submit(READER_ARGUMENTS)
{
	struct incident incident;

	if (!strstr(line->rest, ", op id: "))
		return;
	analysis_saw(analysis, DRIVER_UNKNOWN);
	incident_init(analysis, &incident, message->kind, UNKNOWN, line);
	learn(&incident, TASK, line, "run task counter: ");
	learn(&incident, TASKS, line, "task number: ");
	line_word(line, "op name: ", ",", incident.name);
	incident_close(analysis, &incident);
}

static int debug_core(const struct line *line)
{
	int core = known_core(line_number(line, " core="));

	return core == UNKNOWN ? core_before(line) : core;
}

void read_pc_registers(READER_ARGUMENTS)
{
	static const char *const words[STAGES] = {
		[STAGE_COMMIT] = "commit trace", [STAGE_BEFORE] = "prelude",
		[STAGE_PROGRAMMED] = "commit regs", [STAGE_ARMED] = "armed",
		[STAGE_AT_IRQ] = " irq ", [STAGE_FAULT] = "timeout",
	};

	for (enum stage stage = 0; analysis->run && stage < STAGES; stage++)
		if (words[stage] && strstr(message->phrase, words[stage]) &&
		    debug_core(line) != UNKNOWN)
			run_record(analysis->run, debug_core(line), stage, line);
}

void read_pc_commit(READER_ARGUMENTS)
{
	struct job_seen job = {
		UNKNOWN, UNKNOWN,
		line_number(line, " first_regcmd="), line_number(line, " first_amount="),
	};
	int core = debug_core(line);

	read_pc_registers(analysis, message, line);
	if (core == UNKNOWN)
		return;
	if (line_number(line, " submit_index=") <= 0)
		track_start(analysis, &analysis->cores[core].live, job);
	analysis->cores[core].live.answered = false;
}

void read_valid_irq(READER_ARGUMENTS)
{
	int core = debug_core(line);

	read_pc_registers(analysis, message, line);
	if (core != UNKNOWN)
		analysis->cores[core].live.answered = true;
}
