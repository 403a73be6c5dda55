/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a core's registers, for people to look at. The core is accessible, and locked. */
#ifndef ROCKET_STATUS_H
#define ROCKET_STATUS_H

#include <linux/types.h>

struct rocket_core;
struct seq_buf;
struct seq_file;

/* What says how far a job has come. */
struct rocket_status {
	u32 enable;
	u32 base;
	u32 amounts;
	u32 mask;
	u32 status;
	u32 raw;
	u32 task_con;
	u32 dma_base;
	u32 task_status;
	u32 cna_status;
	u32 cna_pointer;
	u32 core_status;
	u32 core_pointer;
};

void rocket_status_read(struct rocket_core *core, struct rocket_status *status);
void rocket_status_show_all(struct rocket_core *core, struct seq_file *out);

/* These two need no core. */
void rocket_status_print_fields(struct seq_buf *out, const struct rocket_status *status);
void rocket_status_print_lines(struct seq_buf *out, const struct rocket_status *status);

#endif
