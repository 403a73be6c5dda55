/* SPDX-License-Identifier: GPL-2.0-only */
/* The MATMUL ioctl: reads and checks products. rocket_stage.c makes jobs of them. */
#ifndef ROCKET_MATMUL_H
#define ROCKET_MATMUL_H

struct drm_device;
struct drm_file;

int rocket_ioctl_matmul(struct drm_device *drm, void *data, struct drm_file *file);

#endif
