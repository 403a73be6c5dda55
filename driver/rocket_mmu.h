/* SPDX-License-Identifier: GPL-2.0-only */
/* A core's MMU: its registers, and the format of its tables. */
#ifndef ROCKET_MMU_H
#define ROCKET_MMU_H

#include <linux/bitfield.h>
#include <linux/bits.h>
#include <linux/sizes.h>
#include <linux/types.h>

/* Core 0 has two, which are programmed alike. */
#define ROCKET_MMU_MAX_BANKS	2

/* A directory of tables of pages. Each of the three is this large, whatever the CPU's pages are. */
#define ROCKET_MMU_PAGE_BYTES	SZ_4K
#define ROCKET_MMU_ENTRIES	(ROCKET_MMU_PAGE_BYTES / sizeof(u32))
#define ROCKET_MMU_ADDRESS_BITS	40

#define ROCKET_MMU_VALID	BIT(0)
#define ROCKET_MMU_READABLE	BIT(1)
#define ROCKET_MMU_WRITABLE	BIT(2)
#define ROCKET_MMU_BITS_39_36	GENMASK(7, 4)
#define ROCKET_MMU_BITS_35_32	GENMASK(11, 8)
#define ROCKET_MMU_BITS_31_12	GENMASK(31, 12)

struct device;
struct device_node;
struct rocket_core;
struct seq_buf;

/* Powered, clocked and reset with its core. */
struct rocket_mmu {
	struct device_node *node;
	void __iomem *banks[ROCKET_MMU_MAX_BANKS];
	unsigned int bank_count;
	/* Otherwise the kernel's driver has it, and this one only reads. */
	bool owned;
};

struct rocket_mmu_status {
	u32 bank;
	u32 directory;
	u32 status;
	u32 fault_address;
	u32 raw;
};

/* Both levels, and the register that names the directory, hold addresses in this form. */
static inline u32 rocket_mmu_entry(u64 memory)
{
	return (memory & ROCKET_MMU_BITS_31_12) | FIELD_PREP(ROCKET_MMU_BITS_35_32, memory >> 32) |
	       FIELD_PREP(ROCKET_MMU_BITS_39_36, memory >> 36) | ROCKET_MMU_VALID;
}

static inline u64 rocket_mmu_entry_memory(u32 entry)
{
	return (entry & ROCKET_MMU_BITS_31_12) | FIELD_GET(ROCKET_MMU_BITS_35_32, entry) << 32 |
	       FIELD_GET(ROCKET_MMU_BITS_39_36, entry) << 36;
}

int rocket_mmu_init(struct rocket_mmu *mmu, struct device *core, bool owned);

int rocket_mmu_enable(struct rocket_core *core, phys_addr_t directory);
void rocket_mmu_disable(struct rocket_core *core);
void rocket_mmu_forget(struct rocket_mmu *mmu, u32 address, size_t size);
bool rocket_mmu_handle_faults(struct rocket_core *core);

unsigned int rocket_mmu_read_status(struct rocket_mmu *mmu, struct rocket_mmu_status *banks);
void rocket_mmu_print_status(struct seq_buf *out, const struct rocket_mmu_status *bank);
phys_addr_t rocket_mmu_highest_table(struct rocket_mmu *mmu);

#endif
