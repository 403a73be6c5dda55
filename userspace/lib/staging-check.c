// SPDX-License-Identifier: MIT
/* Checks the descriptor of a product in ordinary memory. */
#include "element.h"
#include "error.h"
#include "staging.h"

static int check_types(const struct rkaccel_matmul_desc *desc)
{
	int err = 0;

	if (desc->a_type != desc->b->type && desc->a_type != RKACCEL_F32)
		return rka_fail(-EINVAL, "A must be of B's type, or fp32");
	if (!rka_is_scaled(desc))
		err = rka_check_types(desc->b->type, desc->c_type);
	else if (desc->c_type != RKACCEL_F32 && desc->c_type != RKACCEL_F16)
		err = rka_fail(-EINVAL, "a product with scales or an fp32 A gives fp32 or fp16");
	return err ? err : rka_check_requant(desc->c_type, desc->requant);
}

int rka_complete_desc(const struct rkaccel_queue *queue, struct rkaccel_matmul_desc *desc)
{
	int err = rka_check_reserved(desc->reserved, sizeof(desc->reserved));

	if (!err)
		err = rka_product_check(queue, desc->b, desc->m);
	if (err)
		return err;
	if (!desc->a_type)
		desc->a_type = desc->b->type;
	err = check_types(desc);
	if (err)
		return err;
	if (!desc->a || !desc->c)
		return rka_fail(-EINVAL, "a product needs an A and a C");
	err = rka_complete_pitch('A', &desc->a_pitch, desc->b->k * rkaccel_type_size(desc->a_type));
	if (err)
		return err;
	return rka_complete_pitch('C', &desc->c_pitch,
				  desc->b->n * rkaccel_type_size(desc->c_type));
}
