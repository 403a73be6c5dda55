// SPDX-License-Identifier: GPL-2.0-only
#include "regcmd.h"

#include "program/registers.h"

#define WEIGHT_REUSE	0x2000ULL

uint64_t *regcmd_words(const struct job *job, uint32_t task)
{
	return (uint64_t *)(job->regcmd.map + (job->tasks[task].regcmd - job->regcmd.address));
}

void regcmd_edit(const struct job *job, uint32_t task, uint16_t reg, uint64_t keep, uint64_t set)
{
	uint64_t *words = regcmd_words(job, task);

	for (uint32_t i = 0; i < job->tasks[task].regcmd_count; i++)
		if ((uint16_t)words[i] == reg)
			words[i] = (words[i] & keep) | set;
	bo_flush(&job->regcmd);
}

void regcmd_reuse_weights(const struct job *job, uint32_t task)
{
	regcmd_edit(job, task, ROCKET_CNA_CBUF_CON0, UINT64_MAX,
		    WEIGHT_REUSE << ROCKET_WORD_VALUE_SHIFT);
}
