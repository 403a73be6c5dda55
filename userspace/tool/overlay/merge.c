// SPDX-License-Identifier: MIT
#include <libfdt.h>
#include <limits.h>

#include "../common/pool.h"
#include "merge.h"

/* An overlay's symbols grow by the paths of their targets. U-Boot's scripts allow as much. */
#define SLACK	(64 << 10)

enum which {
	BEFORE_OURS = 1,
	OURS = 2,
	AFTER_OURS = 4,
};

/* Each step passes on NULL once the entry has a problem. */
static const void *fail(struct boot_entry *entry, const char *problem)
{
	entry->problem = problem;
	return NULL;
}

static const void *read_tree(const struct boot *boot, struct boot_entry *entry, const char *path,
			     struct blob *blob)
{
	int error = root_read_fdt(boot->root, path, blob);

	if (error)
		return fail(entry, pool_format("cannot read %s: %s", path, root_strerror(error)));
	return blob->data;
}

static const void *inspect(struct boot_entry *entry, const void *tree)
{
	if (tree) {
		tree_inspect(tree, &entry->facts);
		entry->merged = true;
	}
	return tree;
}

static const void *read_base(const struct boot *boot, struct boot_entry *entry)
{
	static const char *const reasons[] = {
		[TREE_OTHER_SOC] = "is not for an RK3588",
		[TREE_VENDOR] = "is a vendor kernel's tree, whose NPU node is for the rknpu driver; mainline Linux 6.18 or later is needed",
		[TREE_TOO_OLD] = "has no NPU nodes; the tree of Linux 6.18 or later is needed",
	};
	const char *path = entry->tree;
	struct blob blob;

	if (entry->problem || !inspect(entry, read_tree(boot, entry, path, &blob)))
		return NULL;
	if (entry->facts.kind != TREE_MAINLINE)
		return fail(entry, pool_format("%s %s", path, reasons[entry->facts.kind]));
	if (boot->board && strcmp(path, BOOT_RUNNING_FDT) && !boot_tree_is_named(path, boot->board))
		return fail(entry, pool_format("it boots %s, which is not the tree of %s", path,
					       boot->board));
	return blob.data;
}

static const void *apply(struct boot_entry *entry, const void *tree, struct blob overlay,
			 const char *name)
{
	size_t size;
	void *merged;
	int error;

	if (!tree)
		return NULL;
	size = fdt_totalsize(tree) + overlay.size + SLACK;
	if (size > ROOT_BLOB_LIMIT)
		return fail(entry, pool_format("the tree grows too large with %s", name));
	merged = pool_alloc(size);
	/* libfdt spoils the overlay that it applies. */
	error = fdt_open_into(tree, merged, (int)size) ?:
		fdt_overlay_apply(merged, pool_slice(overlay.data, overlay.size)) ?:
		fdt_pack(merged);
	if (error)
		return fail(entry, pool_format("%s does not apply to %s (%s)", name, entry->tree,
					       fdt_strerror(error)));
	return merged;
}

static enum which place_of(const struct boot *boot, const char *path)
{
	if (word_is_ours(path))
		return OURS;
	/* With no order to rely on, the user's overlay may well come last. */
	if (boot->later_directory || (boot->sorted && word_sorts_after_ours(path)))
		return AFTER_OURS;
	return BEFORE_OURS;
}

static const void *apply_files(const struct boot *boot, struct boot_entry *entry, const void *tree,
			       unsigned int which)
{
	const void *const callers = tree;

	for_each_string(path, &entry->overlays) {
		const void *last = tree;
		struct blob blob;

		if (!tree || !(place_of(boot, path) & which))
			continue;
		tree = read_tree(boot, entry, path, &blob) ? apply(entry, tree, blob, path) : NULL;
		if (last != callers)
			pool_free(last);
	}
	return tree;
}

static const void *apply_ours(struct boot_entry *entry, const void *tree,
			      const struct overlay *ours)
{
	for (; tree && ours; ours = ours->next) {
		const char *name = ours->stem + strlen(OUR_BOARD_PREFIX);

		if (!overlay_suits(ours, tree))
			return fail(entry, pool_format("%s is not for %s, the board of %s", name,
						       entry->facts.board, entry->tree));
		tree = apply(entry, tree, ours->blob, name);
	}
	return tree;
}

/*
 * The board's overlay names the rail by a phandle of its own. A loader with a libfdt before 1.7.1
 * puts that in place of the one in the tree, and so breaks any other reference to the rail.
 */
static const char *check_rail(const void *before, const void *after)
{
	char path[PATH_MAX];
	const char *consumer;
	uint32_t rail;

	if (fdt_get_path(after, fdt_node_offset_by_phandle(after, tree_rail(after)), path,
			 sizeof(path)))
		return "the NPU's supply names no node";
	rail = fdt_get_phandle(before, fdt_path_offset(before, path));
	consumer = rail ? tree_other_consumer(before, rail) : NULL;
	if (!consumer)
		return NULL;
	return pool_format("%s shares the NPU's rail, and an older U-Boot would cut it off when it applies the board's overlay",
			   consumer);
}

void merge_present(const struct boot *boot, struct boot_entry *entry)
{
	inspect(entry, apply_files(boot, entry, read_base(boot, entry),
				   BEFORE_OURS | OURS | AFTER_OURS));
}

const void *merge_without_ours(const struct boot *boot, struct boot_entry *entry)
{
	return inspect(entry, apply_files(boot, entry, read_base(boot, entry),
					  BEFORE_OURS | AFTER_OURS));
}

void merge_with(const struct boot *boot, struct boot_entry *entry, const struct overlay *ours)
{
	const void *before = apply_files(boot, entry, read_base(boot, entry), BEFORE_OURS), *after;
	struct tree_facts meant;

	/* First what they give when nothing comes after them, then in the loader's order. */
	if (!inspect(entry, apply_ours(entry, merge_without_ours(boot, entry), ours)))
		return;
	meant = entry->facts;
	after = apply_ours(entry, before, ours);
	if (!inspect(entry, apply_files(boot, entry, after, AFTER_OURS)))
		return;

	if (meant.cores != entry->facts.cores || meant.mmus != entry->facts.mmus)
		entry->problem = pool_format("another overlay in %s would undo ours", boot->directory);
	else if (!tree_npu_ready(&entry->facts))
		entry->problem = pool_format("the overlays leave the NPU of %s incomplete", entry->tree);
	else if (catalogue_find(ours, BOARD_OVERLAY_NAME))
		entry->problem = check_rail(before, after);
}
