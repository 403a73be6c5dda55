# SPDX-License-Identifier: GPL-2.0-only
# Builds rocket.ko into O for the kernel in KDIR. Other variables go on to Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= $(CURDIR)/../build/driver
output := $(abspath $(O))

ifeq ($(wildcard $(KDIR)/include/config/auto.conf),)
$(error $(KDIR) holds no kernel headers: install your kernel's headers package, or set KDIR)
endif

ifneq ($(MAKECMDGOALS),clean)
KERNELRELEASE := $(shell cut -d '"' -f 2 $(KDIR)/include/generated/utsrelease.h)
include $(KDIR)/include/config/auto.conf
include requirements.mk
endif

ifneq ($(and $(LLVM),$(CONFIG_CC_IS_GCC)),)
# Debian's headers name their GCC whatever LLVM says.
toolchain := CC=$(filter %/,$(LLVM))clang$(filter -%,$(LLVM))
# Kbuild picks flags by what the kernel's compiler could do. These are Clang's answers.
toolchain += CONFIG_CC_IS_CLANG=y CONFIG_CC_IS_GCC= CONFIG_AS_IS_GNU= CONFIG_LD_IS_LLD=y \
	CONFIG_LD_IS_BFD= CONFIG_GCC_VERSION=0 CONFIG_CC_HAS_MIN_FUNCTION_ALIGNMENT= \
	CONFIG_CC_IMPLICIT_FALLTHROUGH=-Wimplicit-fallthrough CONFIG_UBSAN_BOUNDS_STRICT= \
	CONFIG_UBSAN_ARRAY_BOUNDS=$(CONFIG_UBSAN_BOUNDS)
endif

# Kbuild would take O for the kernel's own output directory.
MAKEOVERRIDES := $(filter-out O=%,$(MAKEOVERRIDES))
unexport O

.PHONY: modules modules_install clean
modules modules_install clean:
	@mkdir -p $(output)
	@$(MAKE) -s -C $(KDIR) M=$(CURDIR) MO=$(output) $(toolchain) $@
