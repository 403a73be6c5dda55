/* SPDX-License-Identifier: GPL-2.0-only */
/* The vendor driver's load file, for monitors that know no other. */
#ifndef ROCKET_VENDOR_LOAD_H
#define ROCKET_VENDOR_LOAD_H

struct rocket_npu;

/* Names the NPU that the file is about, or NULL before that goes. */
void rocket_vendor_load_watch(struct rocket_npu *npu);

#endif
