// SPDX-License-Identifier: GPL-2.0-only
/* Translation through the kernel's IOMMU API. */

#include <linux/iommu.h>

#include "rocket_npu.h"
#include "rocket_recovery.h"
#include "rocket_translation.h"

/* In the MMU's interrupt handler. */
static int handle_fault(struct iommu_domain *domain, struct device *mmu, unsigned long address,
			int flags, void *token)
{
	struct rocket_npu *npu = token;

	for (unsigned int i = 0; i < DRM_ROCKET_MAX_CORES; i++) {
		struct rocket_core *core = &npu->cores[i];
		unsigned long irq_flags;

		if (READ_ONCE(core->mmu.node) != mmu->of_node)
			continue;

		spin_lock_irqsave(&core->lock, irq_flags);
		rocket_recovery_mmu_fault(core, address);
		spin_unlock_irqrestore(&core->lock, irq_flags);
	}

	return 0;
}

static void *domain_create(struct rocket_npu *npu)
{
	struct iommu_domain *domain = iommu_paging_domain_alloc(rocket_npu_any_core_device(npu));

	if (!IS_ERR(domain))
		iommu_set_fault_handler(domain, handle_fault, npu);

	return domain;
}

static void domain_destroy(void *domain)
{
	iommu_domain_free(domain);
}

static int domain_map(void *domain, u32 address, phys_addr_t memory, size_t size, bool writable)
{
	return iommu_map(domain, address, memory, size, IOMMU_READ | (writable ? IOMMU_WRITE : 0),
			 GFP_ATOMIC);
}

static void domain_unmap(void *domain, u32 address, size_t size)
{
	WARN_ON(iommu_unmap(domain, address, size) != size);
}

static int domain_attach(void *domain, struct rocket_core *core)
{
	return iommu_attach_device(domain, core->dev);
}

static void domain_detach(void *domain, struct rocket_core *core)
{
	iommu_detach_device(domain, core->dev);
}

const struct rocket_translation rocket_kernel_iommu = {
	.description = "kernel IOMMU",
	.create = domain_create,
	.destroy = domain_destroy,
	.map = domain_map,
	.unmap = domain_unmap,
	.attach = domain_attach,
	.detach = domain_detach,
};
