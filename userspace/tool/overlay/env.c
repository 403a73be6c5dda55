// SPDX-License-Identifier: MIT
/*
 * Armbian's and DietPi's boot scripts read a file with U-Boot's "env import -t". That skips blanks
 * before a name and lines that start with '#', takes all else literally, and keeps the last value.
 */
#include <string.h>

#include "../common/path.h"
#include "../common/pool.h"
#include "../common/text.h"
#include "boot.h"

#define USER_KEY	"user_overlays"
#define TREES		"/boot/dtb"

/* Returns what follows "@key=" in @line, or NULL. */
static const char *value_in(const char *line, const char *key)
{
	line += strspn(line, BLANKS);
	return has_prefix(line, key) && line[strlen(key)] == '=' ? line + strlen(key) + 1 : NULL;
}

/* Returns the line that gives @key its value, or NULL. */
static const char **find_line(const struct strings *lines, const char *key)
{
	for (size_t i = lines->count; i--;) {
		const char *line = lines->item[i] + strspn(lines->item[i], BLANKS);

		if (value_in(line, key))
			return &lines->item[i];
		/* A name on its own deletes the variable. */
		if (has_prefix(line, key) && strchr("\n", line[strlen(key)]))
			break;
	}
	return NULL;
}

static struct strings setting(const struct strings *lines, const char *key)
{
	const char **line = find_line(lines, key);

	return words_of(line ? value_in(*line, key) : "");
}

static void add_kernel_overlays(const struct boot *boot, struct boot_entry *entry,
				const struct strings *lines)
{
	struct strings names = setting(lines, "overlays"), vendor = setting(lines, "overlay_path");
	struct strings prefixes = setting(lines, "overlay_prefix");
	const char *directory = pool_format(TREES "/%s/overlay",
					    vendor.count ? vendor.item[0] : "rockchip");

	for (size_t i = 0; i < names.count && i <= BOOT_MAX_OVERLAYS; i++) {
		bool found = false;

		for (size_t j = 0; j < prefixes.count && j <= BOOT_MAX_OVERLAYS && !found; j++)
			found = boot_add_overlay(boot, entry,
						 pool_format("%s/%s-%s.dtbo", directory,
							     prefixes.item[j], names.item[i]));
		if (!found)
			boot_add_overlay(boot, entry,
					 pool_format("%s/%s.dtbo", directory, names.item[i]));
	}
}

static void note_slips(struct boot *boot, const struct strings *lines)
{
	const char *config = boot->method->config, **used = find_line(lines, USER_KEY);

	if (used && strpbrk(*used, "\"'"))
		boot_note(boot, "U-Boot does not group words by quotes, so ours go outside those of " USER_KEY);
	for_each_string(line, lines) {
		struct strings words = strings_split(line, BLANKS "=");

		if (words.count && !strcmp(words.item[0], USER_KEY) && !value_in(line, USER_KEY))
			boot_note(boot, pool_format("U-Boot ignores a " USER_KEY " line of %s, for a space after the name",
						    config));
	}
}

static enum status read_env(struct boot *boot)
{
	struct strings lines = strings_of_lines(boot->text), names = setting(&lines, USER_KEY);
	struct boot_entry *entry = boot_add_entry(boot, path_name(boot->method->config));
	struct strings tree = setting(&lines, "fdtfile");

	boot->directory = "/boot/overlay-user";
	if (tree.count)
		entry->tree = pool_format(TREES "/%s", tree.item[0]);
	else
		boot_find_tree(boot, entry, TREES);
	if (strstr(boot->text, "\\\n") || has_suffix(boot->text, "\\"))
		entry->problem = "a line ends with a backslash, which joins it to the next; undo that first";

	add_kernel_overlays(boot, entry, &lines);
	for_each_string(name, &names)
		boot_add_overlay(boot, entry, pool_format("%s/%s.dtbo", boot->directory, name));
	note_slips(boot, &lines);
	return STATUS_OK;
}

static const char *with_value(const char *line, const char *value)
{
	return pool_format("%.*s%s", (int)(value_in(line, USER_KEY) - line), line, value);
}

static const char *add_to_env(const struct boot *boot, const char *text,
			      const struct strings *stems)
{
	struct strings lines = strings_of_lines(text), present;
	const char **line = find_line(&lines, USER_KEY), *value;

	(void)boot;
	if (!line)
		return pool_format("%s%s" USER_KEY "=%s", text,
				   !*text || has_suffix(text, "\n") ? "" : line_ending(text),
				   words_insert(line_ending(text), stems, false));

	value = value_in(*line, USER_KEY);
	present = words_ours(value);
	if (!strings_equal(&present, stems))
		*line = with_value(*line, words_insert(words_drop(value, NULL), stems, false));
	return strings_join(&lines, "");
}

static const char *drop_from_env(const struct boot *boot, const char *text,
				 const struct strings *keep)
{
	struct strings lines = strings_of_lines(text);
	struct strings before = strings_of_lines(boot->backup ?: "");
	bool line_is_ours = boot->backup && !find_line(&before, USER_KEY);

	for (size_t i = 0; i < lines.count; i++) {
		const char *value = value_in(lines.item[i], USER_KEY);

		if (!value || !words_ours(value).count)
			continue;
		value = words_drop(value, keep);
		lines.item[i] = line_is_ours && !words_of(value).count ? "" :
				with_value(lines.item[i], value);
	}
	return strings_join(&lines, "");
}

#define ENV_METHOD(system) {				\
	.name = (system),				\
	.config = "/boot/" system "Env.txt",		\
	.read = read_env,				\
	.add = add_to_env,				\
	.drop = drop_from_env,				\
}

const struct boot_method armbian_method = ENV_METHOD("armbian");
const struct boot_method dietpi_method = ENV_METHOD("dietpi");
