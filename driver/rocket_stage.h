/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The products of a MATMUL between two barriers, which make one work. Their tiles are dealt to the
 * cores, and each core's are cut into jobs of one quantum, so that other clients get their turn.
 */
#ifndef ROCKET_STAGE_H
#define ROCKET_STAGE_H

#include <linux/types.h>

struct rocket_batch;
struct rocket_mapping;
struct rocket_product;
struct rocket_product_addresses;
struct rocket_stage;

struct rocket_stage *rocket_stage_create(struct rocket_batch *batch, u32 products);
void rocket_stage_destroy(struct rocket_stage *stage);

void rocket_stage_add(struct rocket_stage *stage, const struct rocket_product *product,
		      const struct rocket_product_addresses *addresses,
		      const struct rocket_mapping *weights);
int rocket_stage_end(struct rocket_stage *stage);

#endif
