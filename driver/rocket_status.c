// SPDX-License-Identifier: GPL-2.0-only

#include <linux/io.h>
#include <linux/seq_buf.h>
#include <linux/seq_file.h>

#include "program/registers.h"
#include "rocket_core.h"
#include "rocket_params.h"
#include "rocket_status.h"

#define MEMBER(name, dump_name, offset) \
	{ #name, offsetof(struct rocket_status, name), dump_name, offset }

static const struct {
	const char *event_name;
	size_t place;
	const char *dump_name;
	u32 offset;
} members[] = {
	MEMBER(enable, "pc_operation_enable", ROCKET_PC_OPERATION_ENABLE),
	MEMBER(base, "pc_base_address", ROCKET_PC_BASE_ADDRESS),
	MEMBER(amounts, "pc_register_amounts", ROCKET_PC_REGISTER_AMOUNTS),
	MEMBER(mask, "pc_interrupt_mask", ROCKET_PC_INTERRUPT_MASK),
	MEMBER(status, "pc_interrupt_status", ROCKET_PC_INTERRUPT_STATUS),
	MEMBER(raw, "pc_interrupt_raw_status", ROCKET_PC_INTERRUPT_RAW_STATUS),
	MEMBER(task_con, "pc_task_con", ROCKET_PC_TASK_CON),
	MEMBER(dma_base, "pc_task_dma_base_addr", ROCKET_PC_TASK_DMA_BASE_ADDR),
	MEMBER(task_status, "pc_task_status", ROCKET_PC_TASK_STATUS),
	MEMBER(cna_status, "cna_s_status", ROCKET_CNA + ROCKET_S_STATUS),
	MEMBER(cna_pointer, "cna_s_pointer", ROCKET_CNA + ROCKET_S_POINTER),
	MEMBER(core_status, "core_s_status", ROCKET_CORE + ROCKET_S_STATUS),
	MEMBER(core_pointer, "core_s_pointer", ROCKET_CORE + ROCKET_S_POINTER),
};

static_assert(ARRAY_SIZE(members) == sizeof(struct rocket_status) / sizeof(u32));

/*
 * The documented registers, first and last of each run. Not here: page 0x2000, a read of which
 * locks up the SoC; the write-only interrupt clear; the lookup table's port, which a read moves.
 */
static const u16 readable[][2] = {
	{ 0x0000, 0x0008 }, { 0x0010, 0x0014 }, { 0x0020, 0x0020 }, { 0x0028, 0x0034 },
	{ 0x003c, 0x003c },

	{ 0x1000, 0x1014 }, { 0x1020, 0x1038 }, { 0x1040, 0x1044 }, { 0x104c, 0x1068 },
	{ 0x1070, 0x1088 }, { 0x1090, 0x1090 }, { 0x1100, 0x1104 }, { 0x1110, 0x1110 },
	{ 0x1140, 0x1184 },

	{ 0x3000, 0x301c },

	{ 0x4000, 0x4014 }, { 0x4020, 0x4024 }, { 0x4030, 0x4088 }, { 0x4090, 0x40ac },
	{ 0x40c0, 0x40c0 }, { 0x4100, 0x4100 }, { 0x4108, 0x412c },

	{ 0x5000, 0x5020 }, { 0x5028, 0x502c }, { 0x5034, 0x5038 }, { 0x5040, 0x504c },
	{ 0x5064, 0x506c },

	{ 0x6000, 0x6024 }, { 0x6034, 0x6048 }, { 0x6070, 0x6070 }, { 0x607c, 0x607c },
	{ 0x6084, 0x6084 }, { 0x60dc, 0x60dc },

	{ 0x7000, 0x7014 }, { 0x701c, 0x701c }, { 0x7024, 0x7028 }, { 0x7030, 0x7030 },
};

static u32 read_register(struct rocket_core *core, u32 offset)
{
	if (offset >= ROCKET_DPU)
		return readl(core->outer_blocks + offset - ROCKET_DPU);
	if (offset >= ROCKET_CORE)
		return readl(core->mac + offset - ROCKET_CORE);
	if (offset >= ROCKET_CNA)
		return readl(core->cna + offset - ROCKET_CNA);

	return readl(core->pc + offset);
}

void rocket_status_read(struct rocket_core *core, struct rocket_status *status)
{
	lockdep_assert_held(&core->lock);

	for (unsigned int i = 0; i < ARRAY_SIZE(members); i++) {
		u32 *value = (void *)status + members[i].place;

		*value = read_register(core, members[i].offset);
	}
}

static u32 value_of(const struct rocket_status *status, unsigned int member)
{
	return *(const u32 *)((const void *)status + members[member].place);
}

/* As an event has them. */
void rocket_status_print_fields(struct seq_buf *out, const struct rocket_status *status)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(members); i++)
		seq_buf_printf(out, " %s=0x%x", members[i].event_name, value_of(status, i));
}

/* As a dump has them. */
void rocket_status_print_lines(struct seq_buf *out, const struct rocket_status *status)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(members); i++)
		seq_buf_printf(out, "%s=0x%08x\n", members[i].dump_name, value_of(status, i));
}

void rocket_status_show_all(struct rocket_core *core, struct seq_file *out)
{
	bool all_blocks = READ_ONCE(rocket_params.snapshot_all_blocks);

	lockdep_assert_held(&core->lock);

	for (unsigned int i = 0; i < ARRAY_SIZE(readable); i++) {
		if (readable[i][0] >= ROCKET_DPU && !all_blocks)
			break;

		for (u32 offset = readable[i][0]; offset <= readable[i][1]; offset += sizeof(u32))
			seq_printf(out, "0x%04x=0x%08x\n", offset, read_register(core, offset));
	}
}
