// SPDX-License-Identifier: GPL-2.0-only
#include "sysfs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CORE_0_BASE		0xfdab0000U
#define CORE_STRIDE		0x10000U
#define SLEEP_PATIENCE_MS	5000
#define POLL_US			20000

static FILE *file_open(const char *directory, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return fopen(path, mode);
}

const char *file_text(const char *directory, const char *name)
{
	FILE *file = file_open(directory, name, "re");
	static char text[LINE_MAX];

	if (!file || !fgets(text, sizeof(text), file))
		text[0] = '\0';
	if (file)
		fclose(file);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

bool file_write(const char *directory, const char *name, const char *text)
{
	FILE *file = file_open(directory, name, "we");

	if (!file)
		return false;
	fputs(text, file);
	return !fclose(file);
}

const char *core_directory(unsigned int core)
{
	static char path[sizeof(DRIVER_DIRECTORY "/ffffffff.npu")];

	snprintf(path, sizeof(path), DRIVER_DIRECTORY "/%x.npu", CORE_0_BASE + core * CORE_STRIDE);
	return path;
}

bool core_has_iommu(unsigned int core)
{
	return *file_text(core_directory(core), "iommu_group/type");
}

uint32_t bound_cores(void)
{
	uint32_t cores = 0;

	for_each_core(core, ALL_CORES)
		if (!access(core_directory(core), F_OK))
			cores |= 1U << core;
	return cores;
}

uint32_t suspended_cores(void)
{
	uint32_t cores = 0;

	for_each_core(core, ALL_CORES)
		if (!strcmp(file_text(core_directory(core), "power/runtime_status"), "suspended"))
			cores |= 1U << core;
	return cores;
}

bool cores_fall_asleep(void)
{
	int64_t deadline = deadline_in_ms(SLEEP_PATIENCE_MS);
	bool asleep;

	/* The last pause lets the MMUs and the power domains follow. */
	do {
		asleep = suspended_cores() == bound_cores();
		usleep(POLL_US);
	} while (!asleep && now_ns() < deadline);
	return asleep;
}
