// SPDX-License-Identifier: MIT
/* Traps in a pooling. */
#include "exam.h"

static void check_output(struct exam *exam)
{
	exam_aligned(exam, "PPU_DST_BASE_ADDR");
	VALUE(PPU_OPERATION_MODE_CFG);
	VALUE(PPU_POOLING_KERNEL_CFG);
	VALUE(PPU_POOLING_PADDING_CFG);
}

static void check_input(struct exam *exam)
{
	if (!(exam->registers.started & START_PPU_RDMA))
		return;
	exam_aligned(exam, "PPU_RDMA_RDMA_SRC_BASE_ADDR");
	exam_expect(exam, "PPU_RDMA_RDMA_CUBE_IN_WIDTH", NULL, VALUE(PPU_DATA_CUBE_IN_WIDTH));
	exam_expect(exam, "PPU_RDMA_RDMA_CUBE_IN_HEIGHT", NULL, VALUE(PPU_DATA_CUBE_IN_HEIGHT));
	exam_expect(exam, "PPU_RDMA_RDMA_CUBE_IN_CHANNEL", NULL, VALUE(PPU_DATA_CUBE_IN_CHANNEL));
}

exam_check *const exam_ppu_checks[] = { check_output, check_input, NULL };
