// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>

#include "../common/path.h"
#include "../common/pool.h"
#include "../common/root.h"
#include "../common/text.h"
#include "boot.h"

/* U-Boot looks for extlinux.conf before it looks for a script. */
static const struct boot_method *const methods[] = {
	&u_boot_menu_method, &extlinux_method, &armbian_method, &dietpi_method, &edk2_method, NULL,
};

const struct boot_method *boot_method_named(const char *name)
{
	const struct boot_method *const *method = methods;

	while (*method && strcmp((*method)->name, name))
		method++;
	return *method;
}

const struct boot_method *boot_detect(struct boot *boot)
{
	const struct boot_method *found = NULL;

	for (const struct boot_method *const *each = methods; *each; each++) {
		const struct boot_method *method = *each;

		if ((method->config && !root_has_file(boot->root, method->config)) ||
		    (method->detect && !method->detect(boot)))
			continue;
		if (!found)
			found = method;
		else if (method != &extlinux_method)
			boot_note(boot, pool_format("if this system boots by %s and not by %s, give --method %s",
						    method->name, found->name, method->name));
	}
	return found;
}

const char *boot_backup_path(const struct boot *boot)
{
	return pool_format("%s.rkaccel-backup", boot->method->config);
}

static enum status read_if_there(int root, const char *path, const char **text)
{
	int error = root_read_text(root, path, text);

	if (error && error != -ENOENT)
		return complain(STATUS_FAILED, "cannot read %s: %s", path, root_strerror(error));
	return STATUS_OK;
}

enum status boot_read_config(struct boot *boot)
{
	if (!boot->method->config)
		return STATUS_OK;
	return read_if_there(boot->root, boot->method->config, &boot->text) ?:
	       read_if_there(boot->root, boot_backup_path(boot), &boot->backup);
}

static bool ends_lines_with_cr(const char *text)
{
	for (const char *cr = strchr(text, '\r'); cr; cr = strchr(cr + 1, '\r'))
		if (!strchr("\r\n", cr[1]))
			return true;
	return strchr(text, '\r') && !strchr(text, '\n');
}

enum status boot_read_entries(struct boot *boot)
{
	const char *config = boot->method->config;
	enum status status;

	if (config && !boot->text)
		return complain(STATUS_FAILED, "there is no %s; is /boot mounted?", config);
	if (config && ends_lines_with_cr(boot->text))
		return complain(STATUS_FAILED, "%s has lines that end with CR alone, which U-Boot joins into one; give it Unix line endings",
				config);
	if (config)
		boot_note_byte_order_mark(boot, config, boot->text);
	if (config && strchr(boot->text, '\r'))
		boot_note(boot, pool_format("%s has DOS line endings, which U-Boot takes as a part of each value",
					    config));
	status = boot->method->read(boot);
	if (status)
		return status;
	if (!boot->entry_count)
		return complain(STATUS_FAILED, "%s has no entry that boots a kernel", config);
	for (size_t i = 0; i < boot->entry_count; i++)
		boot->overflow |= boot->entries[i].overlays.count > BOOT_MAX_OVERLAYS;
	if (boot->overflow)
		return complain(STATUS_FAILED, "the limits are %d boot entries and %d overlays in each",
				BOOT_MAX_ENTRIES, BOOT_MAX_OVERLAYS);
	return STATUS_OK;
}

struct boot_entry *boot_add_entry(struct boot *boot, const char *label)
{
	struct boot_entry *entry;

	if (boot->entry_count == BOOT_MAX_ENTRIES)
		boot->overflow = true;
	else
		boot->entry_count++;
	entry = &boot->entries[boot->entry_count - 1];
	*entry = (struct boot_entry){ .label = label };
	return entry;
}

bool boot_add_overlay(const struct boot *boot, struct boot_entry *entry, const char *path)
{
	bool found = root_has_file(boot->root, path);

	if (found)
		strings_add(&entry->overlays, path);
	return found;
}

bool boot_tree_is_named(const char *path, const char *board)
{
	const char *stem = path_stem(path), *dash = strchr(stem, '-');

	board = path_stem(board);
	return !strcmp(stem, board) || (dash && !strcmp(dash + 1, board));
}

/* The first entry of the running tree's compatible, or NULL. */
static const char *running_board(int root)
{
	struct blob blob;

	if (!root_read(root, TREE_RUNNING "/compatible", ROOT_TEXT_LIMIT, &blob) ||
	    !root_read(root, "/proc/device-tree/compatible", ROOT_TEXT_LIMIT, &blob))
		return blob.data;
	return NULL;
}

static bool tree_is_for(int root, const char *path, const char *compatible)
{
	struct tree_facts facts;
	struct blob blob;

	if (root_read_fdt(root, path, &blob))
		return false;
	tree_inspect(blob.data, &facts);
	return !strcmp(facts.board, compatible);
}

void boot_find_tree(const struct boot *boot, struct boot_entry *entry, const char *directory)
{
	struct strings trees = root_list(boot->root, pool_format("%s/rockchip", directory),
					 "rk3588*.dtb");
	const char *running = running_board(boot->root);

	if (!trees.count)
		trees = root_list(boot->root, directory, "rk3588*.dtb");
	if (!boot->board && !running && trees.count > 1) {
		entry->problem = pool_format("%s has trees for several boards; name yours with --board",
					     directory);
		return;
	}
	for_each_string(path, &trees) {
		/* Variants such as rk3588-rock-5b-pcie-ep share the board's compatible. */
		if (entry->tree && strlen(path) >= strlen(entry->tree))
			continue;
		if (boot->board ? boot_tree_is_named(path, boot->board) :
				  !running || tree_is_for(boot->root, path, running))
			entry->tree = path;
	}
	if (!entry->tree)
		entry->problem = pool_format("%s has no RK3588 tree for %s", directory,
					     boot->board ?: running ?: "any board");
}

void boot_note(struct boot *boot, const char *note)
{
	if (!strings_have(&boot->notes, note))
		strings_add(&boot->notes, note);
}

void boot_note_byte_order_mark(struct boot *boot, const char *path, const char *text)
{
	if (strstr(text, BYTE_ORDER_MARK))
		boot_note(boot, pool_format("%s has a byte order mark, so a line that starts with it has no effect; save the file without one",
					    path));
}
