// SPDX-License-Identifier: MIT
/*
 * Debian's u-boot-menu, which Radxa OS uses too. u-boot-update writes extlinux.conf afresh for
 * each new kernel, from its settings and a directory of overlays. So our copies go into that
 * directory, and extlinux.conf gets the very lines that the script would write. The script itself
 * is not run: it cannot work on another root, and it neither keeps a backup nor syncs.
 */
#include <errno.h>
#include <string.h>

#include "../common/path.h"
#include "../common/pool.h"
#include "../common/root.h"
#include "../common/text.h"
#include "extlinux.h"
#include "shell.h"

#define DEFAULT_DIRECTORY	"/boot/dtbo"

static struct strings settings_files(int root)
{
	struct strings packaged = root_list(root, "/usr/share/u-boot-menu/conf.d", "*.conf");
	struct strings local = root_list(root, path_parent(U_BOOT_MENU_FRAGMENT), "*.conf");
	struct strings files = { 0 };

	strings_add(&files, "/etc/default/u-boot");
	for_each_string(file, &packaged)
		strings_add(&files, file);
	for_each_string(file, &local)
		if (strcmp(file, U_BOOT_MENU_FRAGMENT))
			strings_add(&files, file);
	return files;
}

static void note_text_formats(struct boot *boot)
{
	struct strings files = settings_files(boot->root);

	for_each_string(file, &files) {
		const char *text;

		if (root_read_text(boot->root, file, &text))
			continue;
		boot_note_byte_order_mark(boot, file, text);
		if (strchr(text, '\r'))
			boot_note(boot, pool_format("%s has DOS line endings, which u-boot-update takes as a part of each value",
						    file));
	}
}

static struct shell_variable setting(const struct boot *boot, const char *name)
{
	struct shell_variable variable = { .name = name, .value = "" };
	struct strings files = settings_files(boot->root);

	for_each_string(file, &files) {
		const char *text;
		int error = root_read_text(boot->root, file, &text);

		if (!error) {
			shell_read(&variable, file, text);
		} else if (error != -ENOENT) {
			variable.file = file;
			variable.unknown = true;
		}
	}
	return variable;
}

/* As U-Boot sees it. */
static struct shell_variable directory_setting(const struct boot *boot)
{
	struct shell_variable directory = setting(boot, "U_BOOT_FDT_OVERLAYS_DIR");

	if (!*directory.value)
		directory.value = DEFAULT_DIRECTORY;
	return directory;
}

static bool detect(struct boot *boot)
{
	struct shell_variable update = setting(boot, "U_BOOT_UPDATE");
	const char *text;

	note_text_formats(boot);
	if (!update.unknown && *update.value && strcmp(update.value, "true"))
		return false;
	return root_has_file(boot->root, "/usr/sbin/u-boot-update") ||
	       (!root_read_text(boot->root, EXTLINUX_CONFIG, &text) &&
		strstr(text, "use: u-boot-update"));
}

/* What u-boot-update would list now. */
static struct strings upcoming_overlays(const struct boot *boot, const char *list)
{
	struct strings names = strings_split(list, " \t\n"), ours;
	struct boot_entry upcoming = { 0 };

	if (!*list)
		return root_list(boot->root, boot->directory, "*.dtbo");
	for_each_string(name, &names)
		boot_add_overlay(boot, &upcoming, pool_format("%s/%s", boot->directory, name));
	ours = root_list(boot->root, boot->directory, OUR_PATTERN ".dtbo");
	if (root_has_file(boot->root, U_BOOT_MENU_FRAGMENT))
		for_each_string(path, &ours)
			strings_add(&upcoming.overlays, path);
	return upcoming.overlays;
}

/* Where extlinux.conf is out of date, our overlays have to fit both now and later. */
static void add_upcoming_entries(struct boot *boot, const char *list)
{
	struct strings upcoming = upcoming_overlays(boot, list), later = words_stems(&upcoming);
	size_t count = boot->entry_count;

	for (size_t i = 0; i < count; i++) {
		struct boot_entry now = boot->entries[i];
		struct strings present = words_stems(&now.overlays);

		if (now.problem || strings_equal(&present, &later))
			continue;
		for_each_string(stem, &present)
			if (!strings_have(&later, stem))
				boot_note(boot, pool_format("extlinux.conf lists %s, which the next u-boot-update will leave out",
							    stem));
		now.label = pool_format("%s after u-boot-update", now.label);
		now.overlays = upcoming;
		*boot_add_entry(boot, now.label) = now;
	}
}

static void refuse_directories_by_release(struct boot *boot, const char *directory)
{
	struct strings releases = extlinux_releases(boot);

	for (size_t i = 0; i < releases.count && i < boot->entry_count; i++) {
		const char *own = pool_format("%s%s", directory, releases.item[i]);

		if (root_has_directory(boot->root, own))
			boot->entries[i].problem =
				pool_format("u-boot-update takes this kernel's overlays from %s, where a copy would not outlast the kernel",
					    own);
	}
}

static enum status read_menu(struct boot *boot)
{
	struct shell_variable list = setting(boot, "U_BOOT_FDT_OVERLAYS");
	struct shell_variable directory = directory_setting(boot);
	const struct shell_variable *unknown = list.unknown ? &list : &directory;
	const char *in_linux = pool_format("%s%s", extlinux_partition(boot), directory.value);
	struct strings components = strings_split(in_linux, "/");

	note_text_formats(boot);
	if (unknown->unknown)
		return complain(STATUS_FAILED, "cannot tell the value of %s from %s; give it as plain text",
				unknown->name, unknown->file);
	if (*directory.value != '/' || strpbrk(directory.value, WORD_SEPARATORS))
		return complain(STATUS_FAILED, "U-Boot cannot use '%s', which %s gives as %s",
				directory.value, directory.file, directory.name);
	if (list.file && has_prefix(list.file, path_parent(U_BOOT_MENU_FRAGMENT)) &&
	    strcmp(list.file, U_BOOT_MENU_FRAGMENT) > 0)
		return complain(STATUS_FAILED, "%s would override %s; give it an earlier name",
				list.file, U_BOOT_MENU_FRAGMENT);

	boot->directory = pool_format("/%s", strings_join(&components, "/"));
	boot->needs_fragment = *list.value;
	boot->sorted = !boot->needs_fragment;
	extlinux_read_labels(boot);
	refuse_directories_by_release(boot, in_linux);
	add_upcoming_entries(boot, list.value);
	return STATUS_OK;
}

static const char *add_to_menu(const struct boot *boot, const char *text,
			       const struct strings *stems)
{
	return extlinux_add(boot, text, stems, directory_setting(boot).value);
}

const char *u_boot_menu_fragment(const struct strings *stems)
{
	return pool_format("# Written by rkaccel overlay. An empty list means all overlays, and stays empty.\n"
			   "U_BOOT_FDT_OVERLAYS=\"${U_BOOT_FDT_OVERLAYS:+$U_BOOT_FDT_OVERLAYS %s.dtbo}\"\n",
			   strings_join(stems, ".dtbo "));
}

const struct boot_method u_boot_menu_method = {
	.name = "u-boot-menu",
	.config = EXTLINUX_CONFIG,
	.detect = detect,
	.read = read_menu,
	.add = add_to_menu,
	.drop = extlinux_drop,
};
