// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libfdt.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "tree.h"

#define VALUE_SIZE	512

const char *const tree_core_nodes[TREE_CORES] = {
	"/npu@fdab0000", "/npu@fdac0000", "/npu@fdad0000",
};

static const char *const mmu_nodes[TREE_CORES] = {
	"/iommu@fdab9000", "/iommu@fdaca000", "/iommu@fdada000",
};

/* A flattened tree, or else an open directory. */
struct source {
	const void *fdt;
	int directory;
	/* The start of the property that was read last, with a NUL after it. */
	char value[VALUE_SIZE];
};

/* Returns the length that was read, or a negative number if there is no such property. */
static int read_property(struct source *source, const char *node, const char *name)
{
	char path[PATH_MAX];
	int length, fd;

	memset(source->value, 0, sizeof(source->value));
	if (source->fdt) {
		const void *value = fdt_getprop(source->fdt, fdt_path_offset(source->fdt, node),
						name, &length);

		if (!value)
			return -1;
		length = length < VALUE_SIZE ? length : VALUE_SIZE - 1;
		memcpy(source->value, value, length);
		return length;
	}

	snprintf(path, sizeof(path), ".%s/%s", node, name);
	fd = openat(source->directory, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	length = (int)read(fd, source->value, VALUE_SIZE - 1);
	close(fd);
	return length;
}

static bool has(struct source *source, const char *node, const char *name)
{
	return read_property(source, node, name) >= 0;
}

static bool is_compatible(struct source *source, const char *node, const char *with)
{
	int length = read_property(source, node, "compatible");

	return length > 0 && fdt_stringlist_contains(source->value, length, with);
}

static bool is_enabled(struct source *source, const char *node)
{
	return has(source, node, "compatible") &&
	       (!has(source, node, "status") || !strcmp(source->value, "okay") ||
		!strcmp(source->value, "ok"));
}

static enum tree_kind kind_of(struct source *source)
{
	if (is_compatible(source, tree_core_nodes[0], "rockchip,rk3588-rknpu"))
		return TREE_VENDOR;
	for (int core = 0; core < TREE_CORES; core++)
		if (is_compatible(source, tree_core_nodes[core], "rockchip,rk3588-rknn-core"))
			return TREE_MAINLINE;
	if (is_compatible(source, "/", "rockchip,rk3588") ||
	    is_compatible(source, "/", "rockchip,rk3588s"))
		return TREE_TOO_OLD;
	return TREE_OTHER_SOC;
}

static void inspect(struct source *source, struct tree_facts *facts)
{
	*facts = (struct tree_facts){ .kind = kind_of(source) };
	read_property(source, "/", "model");
	memcpy(facts->model, source->value, TREE_NAME_SIZE - 1);
	read_property(source, "/", "compatible");
	memcpy(facts->board, source->value, TREE_NAME_SIZE - 1);
	if (facts->kind != TREE_MAINLINE)
		return;

	for (int core = 0; core < TREE_CORES; core++) {
		const char *node = tree_core_nodes[core];

		if (is_enabled(source, node))
			facts->cores |= 1U << core;
		if (is_enabled(source, mmu_nodes[core]))
			facts->mmus |= 1U << core;
		if (has(source, node, "npu-supply") && has(source, node, "sram-supply"))
			facts->supplied |= 1U << core;
	}
	facts->domain_supplied = has(source, TREE_NPU_DOMAIN, "domain-supply");
}

void tree_inspect(const void *fdt, struct tree_facts *facts)
{
	inspect(&(struct source){ .fdt = fdt }, facts);
}

int tree_inspect_directory(const char *path, struct tree_facts *facts)
{
	struct source source = { .directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };

	if (source.directory < 0)
		return -errno;
	inspect(&source, facts);
	close(source.directory);
	return 0;
}

uint32_t tree_rail(const void *fdt)
{
	int length;
	const fdt32_t *value = fdt_getprop(fdt, fdt_path_offset(fdt, tree_core_nodes[0]),
					   "npu-supply", &length);

	return value && length == sizeof(*value) ? fdt32_ld(value) : 0;
}

static bool is_fed_by(const void *fdt, int node, uint32_t rail)
{
	int property, length;

	fdt_for_each_property_offset(property, fdt, node) {
		const char *name;
		const fdt32_t *value = fdt_getprop_by_offset(fdt, property, &name, &length);

		if (value && length == sizeof(*value) && fdt32_ld(value) == rail &&
		    strstr(name, "-supply"))
			return true;
	}
	return false;
}

const char *tree_other_consumer(const void *fdt, uint32_t rail)
{
	for (int node = 0; node >= 0; node = fdt_next_node(fdt, node, NULL)) {
		bool other = is_fed_by(fdt, node, rail) &&
			     node != fdt_path_offset(fdt, TREE_NPU_DOMAIN);

		for (int core = 0; other && core < TREE_CORES; core++)
			other = node != fdt_path_offset(fdt, tree_core_nodes[core]);
		if (other)
			return fdt_get_name(fdt, node, NULL);
	}
	return NULL;
}

bool tree_npu_ready(const struct tree_facts *facts)
{
	return facts->cores == TREE_ALL_CORES && facts->supplied == TREE_ALL_CORES &&
	       facts->domain_supplied;
}
