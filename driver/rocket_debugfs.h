/* SPDX-License-Identifier: GPL-2.0-only */
/* Each core's registers and history, for root. */
#ifndef ROCKET_DEBUGFS_H
#define ROCKET_DEBUGFS_H

struct dentry;
struct rocket_npu;

/* Undo with debugfs_remove(). */
struct dentry *rocket_debugfs_create(struct rocket_npu *npu);

#endif
