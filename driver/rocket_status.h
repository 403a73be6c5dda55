/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a core's registers, for people to look at. The core is accessible, and locked. */
#ifndef ROCKET_STATUS_H
#define ROCKET_STATUS_H

#include <linux/types.h>

struct rocket_core;
struct seq_file;

/* What says how far a job has come: the name in events, the name in a dump, the offset. */
#define ROCKET_STATUS_REGISTERS(X) \
	X(enable, pc_operation_enable, ROCKET_PC_OPERATION_ENABLE) \
	X(base, pc_base_address, ROCKET_PC_BASE_ADDRESS) \
	X(amounts, pc_register_amounts, ROCKET_PC_REGISTER_AMOUNTS) \
	X(mask, pc_interrupt_mask, ROCKET_PC_INTERRUPT_MASK) \
	X(status, pc_interrupt_status, ROCKET_PC_INTERRUPT_STATUS) \
	X(raw, pc_interrupt_raw_status, ROCKET_PC_INTERRUPT_RAW_STATUS) \
	X(task_con, pc_task_con, ROCKET_PC_TASK_CON) \
	X(dma_base, pc_task_dma_base_addr, ROCKET_PC_TASK_DMA_BASE_ADDR) \
	X(task_status, pc_task_status, ROCKET_PC_TASK_STATUS) \
	X(cna_status, cna_s_status, ROCKET_CNA + ROCKET_S_STATUS) \
	X(cna_pointer, cna_s_pointer, ROCKET_CNA + ROCKET_S_POINTER) \
	X(core_status, core_s_status, ROCKET_CORE + ROCKET_S_STATUS) \
	X(core_pointer, core_s_pointer, ROCKET_CORE + ROCKET_S_POINTER)

#define ROCKET_STATUS_MEMBER(name, dump_name, offset) u32 name;

struct rocket_status {
	ROCKET_STATUS_REGISTERS(ROCKET_STATUS_MEMBER)
};

void rocket_status_read(struct rocket_core *core, struct rocket_status *status);
void rocket_status_show_all(struct rocket_core *core, struct seq_file *out);

#endif
