// SPDX-License-Identifier: MIT
/* The IOMMU driver, the power domains and the kernel's own reports, which serve other units too. */
#include <ctype.h>
#include <stdio.h>

#include "../common/text.h"
#include "messages.h"

/* Whether an IOMMU's line may be about the NPU. */
static bool concerns_npu(struct analysis *analysis, const struct line *line)
{
	struct device device = line_device(line);

	if (device.unit == UNIT_OTHER) {
		analysis->other_iommu = device.address;
		analysis->other_iommu_lines++;
	}
	if (device.unit == UNIT_NPU) {
		analysis_saw(analysis, DRIVER_UNKNOWN);
		analysis->other_soc = device.soc ?: analysis->other_soc;
	}
	return device.unit != UNIT_OTHER;
}

static struct incident *start_at_mmu(struct analysis *analysis, enum kind kind, int core,
				     const struct line *line)
{
	struct incident *incident = incident_start(analysis, kind, core, line);

	incident->doubtful = core == UNKNOWN && line_device(line).unit != UNIT_NPU;
	return incident;
}

/* A core repeats a faulting access until it is reset, and core 0 has two banks to report it. */
void report_access(struct analysis *analysis, enum kind kind, int core, int64_t address,
		   const struct line *line)
{
	struct incident *incident = incident_recent(analysis, core, RECOVERY_SECONDS, line);

	/* Mainline logs its timeout before it stops the core. */
	if (incident && incident->kind == kind && incident->driver == DRIVER_MAINLINE &&
	    incident->values[ADDRESS] == address)
		incident->step = STEP_CAUSE;
	if (incident && incident->kind == kind && incident->step == STEP_CAUSE) {
		incident->time = line_time(line);
		return;
	}
	incident = start_at_mmu(analysis, kind, core, line);
	incident->values[ADDRESS] = address;
	if (strstr(line->rest, "type write") || strstr(line->rest, "access=write"))
		incident->values[IS_WRITE] = true;
	if (strstr(line->rest, "type read") || strstr(line->rest, "access=read"))
		incident->values[IS_WRITE] = false;
}

void read_page_fault(READER_ARGUMENTS)
{
	if (concerns_npu(analysis, line))
		report_access(analysis, message->kind, core_of(analysis, line),
			      strstr(line->rest, " of") ? line_number(line, " at ") : UNKNOWN,
			      line);
}

void read_bus_error(READER_ARGUMENTS)
{
	if (concerns_npu(analysis, line))
		report_access(analysis, message->kind, core_of(analysis, line),
			      line_number(line, " at "), line);
}

void read_page_entries(READER_ARGUMENTS)
{
	int core = core_of(analysis, line);
	struct incident *incident = incident_recent(analysis, core, RECOVERY_SECONDS, line);
	const char *at = line->rest;

	if (!concerns_npu(analysis, line))
		return;
	if (!incident || incident->kind != message->kind)
		incident = start_at_mmu(analysis, message->kind, core, line);
	else if (incident->values[DIRECTORY_VALID] == UNKNOWN)
		incident_quote(incident, line);
	incident_learn(incident, DIRECTORY_VALID, next_number(&at, " valid: "));
	incident_learn(incident, PAGE_VALID, next_number(&at, " valid: "));
}

/* In a recovery, this follows from the failure. At any other time it is a failure itself. */
void report_mmu_trouble(struct analysis *analysis, int core, enum effect effect, int64_t status,
			const struct line *line)
{
	struct incident *incident = incident_recent(analysis, core, RECOVERY_SECONDS, line);

	if (!incident)
		incident = start_at_mmu(analysis, effect == EFFECT_RAN_DETACHED ? KIND_DETACHED :
					KIND_MMU_SILENT, core, line);
	else if (!(incident->effects & effect))
		incident_quote(incident, line);
	incident->effects |= effect;
	incident_learn(incident, MMU_STATUS, status);
}

static void read_mmu_trouble(struct analysis *analysis, enum effect effect, const struct line *line)
{
	if (concerns_npu(analysis, line))
		report_mmu_trouble(analysis, core_of(analysis, line), effect,
				   line_number(line, "status: "), line);
}

void read_mmu_refusal(READER_ARGUMENTS)
{
	read_mmu_trouble(analysis, EFFECT_MMU_REFUSED, line);
}

void read_mmu_dead(READER_ARGUMENTS)
{
	read_mmu_trouble(analysis, EFFECT_MMU_DEAD, line);
}

void read_detached(READER_ARGUMENTS)
{
	read_mmu_trouble(analysis, EFFECT_RAN_DETACHED, line);
}

void read_power(READER_ARGUMENTS)
{
	static const char *const domains[CORES] = { "nputop", "npu1", "npu2" };
	struct incident *incident = incident_recent(analysis, UNKNOWN, RECOVERY_SECONDS, line);
	char domain[NAME_SIZE];
	int core = UNKNOWN;

	line_word(line, "'", "'", domain);
	/* The line about a supply names no domain, so it needs an NPU's line to back it. */
	if (message->kind == KIND_SUPPLY) {
		if (strstr(line->start, "pm-domain") && analysis->evidence_in_boot)
			incident_start(analysis, message->kind, UNKNOWN, line);
		return;
	}
	if (!has_prefix(domain, "npu"))
		return;
	analysis_saw(analysis, DRIVER_UNKNOWN);
	if (incident && incident->kind == KIND_POWER) {
		incident_quote(incident, line);
		return;
	}
	for (int i = 0; i < CORES; i++)
		if (!strcmp(domain, domains[i]))
			core = i;
	incident = incident_start(analysis, message->kind, core, line);
	snprintf(incident->name, sizeof(incident->name), "%s", domain);
	incident->values[AT_IDLE] = strstr(message->phrase, "idle") ? true : UNKNOWN;
}

/* Finds "rocket_name+0x" or "rknpu_name+0x" in the report, which has not been read before. */
static bool find_npu_function(struct analysis *analysis, const struct line *line, char *name)
{
	const char *text = line->following, *plus = text;
	const char *end = memmem(text, line->following_size, "---[ end ", strlen("---[ end ")) ?:
			  text + line->following_size;

	end = memmem(text, end - text, "Linux version ", strlen("Linux version ")) ?: end;
	analysis->crash_read_until = line->position + (end - text);
	for (; (plus = memmem(plus, end - plus, "+0x", strlen("+0x"))); plus++) {
		const char *start = plus;

		while (start > text && (isalnum((uint8_t)start[-1]) || start[-1] == '_'))
			start--;
		if (has_prefix(start, "rocket_") || has_prefix(start, "rknpu_")) {
			*(char *)mempcpy(name, start, strnlen(start, NAME_SIZE - 1)) = '\0';
			name[strcspn(name, "+")] = '\0';
			return true;
		}
	}
	return false;
}

static bool has_own_reader(const struct line *line, const struct analysis *analysis)
{
	static const char *const texts[] = {
		"rocket_job_irq_handler+", "__iommu_group_set_core_domain+", "Memory manager not",
	};

	for (size_t i = 0; i < COUNT(texts); i++)
		if (memmem(line->following, analysis->crash_read_until - line->position, texts[i],
			   strlen(texts[i])))
			return true;
	return false;
}

/* The NPU is blamed only if its power domain has just failed, or its functions are named. */
void read_crash(READER_ARGUMENTS)
{
	struct incident *power = incident_recent(analysis, UNKNOWN, RECOVERY_SECONDS, line);
	bool warning = strstr(message->phrase, "cut here") || message->kind != KIND_CRASH;
	struct incident incident;
	char name[NAME_SIZE];

	analysis->panic_open |= has_prefix(message->phrase, "Kernel panic");
	if (!warning && power && (power->kind == KIND_POWER || power->kind == KIND_SUPPLY)) {
		power->effects |= analysis->panic_open ? EFFECT_PANIC : EFFECT_BUS_ABORT;
		incident_quote(power, line);
		return;
	}
	if (message->kind == KIND_CRASH && line->position < analysis->crash_read_until)
		return;
	if (!find_npu_function(analysis, line, name)) {
		analysis->other_crash |= !warning;
		return;
	}
	if (message->kind == KIND_CRASH && warning && has_own_reader(line, analysis))
		return;
	analysis_saw(analysis, DRIVER_UNKNOWN);
	incident_init(analysis, &incident, message->kind, UNKNOWN, line);
	memcpy(incident.name, name, sizeof(name));
	incident_close(analysis, &incident);
}
