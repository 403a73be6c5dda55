// SPDX-License-Identifier: MIT
/*
 * The order of the changes. After any one of them the system boots, and either command can go on
 * from there: a file is on record before it exists, and exists for as long as it is listed.
 */
#include <string.h>

#include "../common/path.h"
#include "../common/pool.h"
#include "../common/text.h"
#include "overlay.h"

/* How Radxa's rsetup turns an overlay off. */
#define DISABLED	".disabled"

static bool has_file(int root, const struct strings *paths, const char *path)
{
	for_each_string(other, paths)
		if (!strcmp(path, other) ||
		    (!strcmp(path_name(path), path_name(other)) &&
		     root_same_file(root, path_parent(path), path_parent(other))))
			return true;
	return false;
}

static void add_files(int root, struct strings *paths, struct strings more)
{
	for_each_string(path, &more)
		if (!has_file(root, paths, path))
			strings_add(paths, path);
}

void overlay_find_installed(struct installer *installer)
{
	struct boot *boot = &installer->boot;
	struct strings directories = { 0 }, *files = &installer->files;

	add_files(boot->root, files, installer->manifest.files);
	for_each_string(path, files)
		strings_add(&directories, path_parent(path));
	if (boot->directory)
		strings_add(&directories, boot->directory);
	if (boot->later_directory)
		strings_add(&directories, boot->later_directory);
	for_each_string(directory, &directories) {
		add_files(boot->root, files, root_list(boot->root, directory, OUR_PATTERN ".dtbo"));
		add_files(boot->root, files,
			  root_list(boot->root, directory, OUR_PATTERN ".dtbo" DISABLED));
	}
	if (root_has_file(boot->root, U_BOOT_MENU_FRAGMENT) &&
	    !strings_have(files, U_BOOT_MENU_FRAGMENT))
		strings_add(files, U_BOOT_MENU_FRAGMENT);

	for_each_string(path, files) {
		struct overlay overlay = {
			.name = overlay_name(path), .stem = path_stem(path), .path = path,
		};

		if (!has_suffix(path, ".dtbo"))
			continue;
		if (root_has_file(boot->root, path))
			catalogue_insert(&installer->installed, &overlay);
		else
			boot_note(boot, pool_format("%s had been deleted or turned off", path));
	}
}

static struct strings stems_of(const struct overlay *list)
{
	struct strings stems = { 0 };

	for (; list; list = list->next)
		strings_add(&stems, list->stem);
	return stems;
}

static struct strings files_of(const struct overlay *list, bool fragment)
{
	struct strings files = { 0 };

	for (; list; list = list->next)
		strings_add(&files, list->path);
	if (fragment)
		strings_add(&files, U_BOOT_MENU_FRAGMENT);
	return files;
}

static const char *without_ours(const struct boot *boot, const char *text)
{
	return boot->method->drop(boot, text, NULL);
}

static bool has_checksum(const char *text, const char *checksum)
{
	return text && checksum && !strcmp(checksum, manifest_checksum(text));
}

/* Whether nothing but our own words has changed since the backup. */
static bool backup_is_current(const struct installer *installer)
{
	const struct boot *boot = &installer->boot;
	const char *rest = without_ours(boot, boot->text);

	return strcmp(boot->text, rest) && has_checksum(rest, installer->manifest.checksum) &&
	       has_checksum(boot->backup, installer->manifest.backup_checksum);
}

/* Returns the method's file with @stems in it, and settles the backup and its checksum. */
static const char *edited_config(struct installer *installer, const struct strings *stems)
{
	struct boot *boot = &installer->boot;
	const char *text = boot->method->add(boot, boot->text, stems);

	if (!strcmp(text, boot->text))
		return text;
	if (!strcmp(boot->text, without_ours(boot, boot->text)))
		boot->backup = boot->text;
	else if (backup_is_current(installer))
		text = boot->method->add(boot, boot->backup, stems);
	else
		return text;
	installer->manifest.checksum = manifest_checksum(without_ours(boot, text));
	installer->manifest.backup_checksum = manifest_checksum(boot->backup);
	return text;
}

static void record(struct installer *installer, struct strings files)
{
	installer->manifest.method = installer->boot.method;
	installer->manifest.board = installer->boot.board;
	installer->manifest.files = files;
	strings_sort(&installer->manifest.files);
	changes_write_text(&installer->changes, MANIFEST_PATH, manifest_text(&installer->manifest),
			   MANIFEST_PATH);
}

static void delete_all_but(struct installer *installer, const struct strings *kept)
{
	/* Backwards, so that an optional overlay never stands without the board's. */
	for (size_t i = installer->files.count; i--;)
		if (!has_file(installer->boot.root, kept, installer->files.item[i]))
			changes_delete(&installer->changes, installer->files.item[i]);
}

void overlay_plan_install(struct installer *installer, struct overlay *wanted)
{
	struct boot *boot = &installer->boot;
	struct changes *changes = &installer->changes;
	struct strings stems = stems_of(wanted), files = files_of(wanted, boot->needs_fragment);
	struct strings *directories = &installer->manifest.directories, both = { 0 };
	const char *config = boot->method->config;
	const char *text = config ? edited_config(installer, &stems) : NULL;

	changes_find_missing(boot->root, path_parent(MANIFEST_DIRECTORY), directories);
	for_each_string(path, &files)
		changes_find_missing(boot->root, path_parent(path), directories);
	add_files(boot->root, &both, files);
	add_files(boot->root, &both, installer->files);
	record(installer, both);

	for (const struct overlay *overlay = wanted; overlay; overlay = overlay->next)
		changes_write(changes, overlay->path, overlay->blob);
	if (boot->needs_fragment)
		changes_write_text(changes, U_BOOT_MENU_FRAGMENT, u_boot_menu_fragment(&stems),
				   U_BOOT_MENU_FRAGMENT);
	if (text && boot->backup)
		changes_write_text(changes, boot_backup_path(boot), boot->backup, config);
	if (text)
		changes_edit(changes, config, text);
	delete_all_but(installer, &files);
	record(installer, files);
	installer->installed = wanted;
}

static void plan_forgetting(struct installer *installer)
{
	const struct strings *directories = &installer->manifest.directories;
	struct changes *changes = &installer->changes;

	if (installer->boot.method->config)
		changes_delete(changes, boot_backup_path(&installer->boot));
	for (size_t i = directories->count; i--;)
		if (!has_prefix(MANIFEST_PATH, directories->item[i]))
			changes_remove_directory(changes, directories->item[i]);
	changes_delete(changes, MANIFEST_PATH);
	changes_remove_directory(changes, MANIFEST_DIRECTORY);
	for (size_t i = directories->count; i--;)
		changes_remove_directory(changes, directories->item[i]);
}

static const char *when_enabled(const char *path)
{
	return has_suffix(path, DISABLED) ? pool_slice(path, strlen(path) - strlen(DISABLED)) : path;
}

struct strings overlay_names_on_record(const struct installer *installer)
{
	struct strings names = { 0 };

	for_each_string(path, &installer->files)
		if (word_is_ours(path))
			strings_add(&names, overlay_name(when_enabled(path)));
	return names;
}

static bool stays(const struct strings *names, const char *name)
{
	return names->count && !strings_have(names, name);
}

void overlay_plan_removal(struct installer *installer, const struct strings *names)
{
	struct boot *boot = &installer->boot;
	struct changes *changes = &installer->changes;
	struct strings stems = { 0 }, files = { 0 };
	struct overlay *kept = NULL;

	for_each_string(path, &installer->files) {
		if (!word_is_ours(path) || !root_has_file(boot->root, path) ||
		    !stays(names, overlay_name(when_enabled(path))))
			continue;
		strings_add(&files, path);
		strings_add(&stems, path_stem(when_enabled(path)));
	}
	strings_sort(&stems);

	if (boot->text)
		changes_edit(changes, boot->method->config,
			     !stems.count && backup_is_current(installer) ? boot->backup :
			     boot->method->drop(boot, boot->text, &stems));
	if (stems.count && root_has_file(boot->root, U_BOOT_MENU_FRAGMENT)) {
		changes_write_text(changes, U_BOOT_MENU_FRAGMENT, u_boot_menu_fragment(&stems),
				   U_BOOT_MENU_FRAGMENT);
		strings_add(&files, U_BOOT_MENU_FRAGMENT);
	}
	delete_all_but(installer, &files);
	if (stems.count)
		record(installer, files);
	else
		plan_forgetting(installer);

	for (const struct overlay *overlay = installer->installed; overlay; overlay = overlay->next)
		if (stays(names, overlay->name))
			catalogue_insert(&kept, overlay);
	installer->installed = kept;
}
