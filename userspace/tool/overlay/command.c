// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "overlay.h"

#define SEE_HELP	"; see rkaccel overlay --help"

/* Past any character, so that optopt tells a long option from a short one. */
enum {
	OPTION_WITH = 256,
	OPTION_ROOT,
	OPTION_DRY_RUN,
	OPTION_BOARD,
	OPTION_METHOD,
	OPTION_OVERLAYS,
	OPTION_JSON,
	OPTION_HELP,
};

static const struct option options[] = {
	{ "with", required_argument, NULL, OPTION_WITH },
	{ "root", required_argument, NULL, OPTION_ROOT },
	{ "dry-run", no_argument, NULL, OPTION_DRY_RUN },
	{ "board", required_argument, NULL, OPTION_BOARD },
	{ "method", required_argument, NULL, OPTION_METHOD },
	{ "overlays", required_argument, NULL, OPTION_OVERLAYS },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, OPTION_HELP },
	{ 0 },
};

static const struct action {
	const char *name;
	enum status (*plan)(struct installer *installer);
} actions[] = {
	{ "status", overlay_status },
	{ "install", overlay_install },
	{ "remove", overlay_remove },
	{ 0 },
};

struct request {
	const struct action *action;
	const char *root;
	bool help;
};

static void usage(void)
{
	puts("Usage: rkaccel overlay status [OPTION...]\n"
	     "       rkaccel overlay install [--with NAME]... [OPTION...]\n"
	     "       rkaccel overlay remove [NAME...] [OPTION...]\n\n"
	     "Has the boot loader enable the NPU with a device tree overlay, if it needs one.\n"
	     "install first tries the overlays on every tree that would get them. remove takes out\n"
	     "all of them and restores the boot files, or takes out just those named.\n\n"
	     "  --with NAME     add an optional overlay, such as dma32; status lists them\n"
	     "  --dry-run       show the changes, but make none\n"
	     "  --root DIR      work on the system that is mounted at DIR\n"
	     "  --board NAME    the board's tree, such as rk3588-rock-5b, if the boot files and\n"
	     "                  the running system do not tell\n"
	     "  --method NAME   " BOOT_METHOD_NAMES " (default: detected)\n"
	     "  --overlays DIR  where the overlays come from (default: ../share/rkaccel/overlays\n"
	     "                  from this program)\n"
	     "  --json          print one JSON object\n"
	     "  -h, --help      print this");
}

static enum status parse_option(struct installer *installer, struct request *request, int option,
				const char *word)
{
	switch (option) {
	case OPTION_WITH:
		strings_add(&installer->names, optarg);
		return STATUS_OK;
	case OPTION_ROOT:
		request->root = optarg;
		return STATUS_OK;
	case OPTION_DRY_RUN:
		installer->dry_run = true;
		return STATUS_OK;
	case OPTION_BOARD:
		installer->boot.board = optarg;
		return STATUS_OK;
	case OPTION_METHOD:
		installer->boot.method = boot_method_named(optarg);
		return installer->boot.method ? STATUS_OK :
		       complain(STATUS_USAGE, "--method must be " BOOT_METHOD_NAMES ", not '%s'", optarg);
	case OPTION_OVERLAYS:
		installer->catalogue_directory = optarg;
		return STATUS_OK;
	case OPTION_JSON:
		json_output = true;
		return STATUS_OK;
	case OPTION_HELP:
	case 'h':
		request->help = true;
		return STATUS_OK;
	case ':':
		return complain(STATUS_USAGE, "%s needs a value", word);
	default:
		if (optopt && optopt < OPTION_WITH)
			word = pool_format("-%c", optopt);
		return complain(STATUS_USAGE, "there is no option %s" SEE_HELP, word);
	}
}

static enum status parse_operands(struct installer *installer, struct request *request,
				  char **operands)
{
	const struct action *action = actions;

	while (action->name && (!*operands || strcmp(action->name, *operands)))
		action++;
	request->action = action;
	if (!action->name)
		return complain(STATUS_USAGE, "overlay takes status, install or remove" SEE_HELP);
	if (installer->names.count && action->plan != overlay_install)
		return complain(STATUS_USAGE, "--with is only for install" SEE_HELP);
	if (operands[1] && action->plan != overlay_remove)
		return complain(STATUS_USAGE, "%s takes no '%s'" SEE_HELP, action->name, operands[1]);
	while (*++operands)
		strings_add(&installer->names, *operands);
	installer->action = action->name;
	return STATUS_OK;
}

/* An installation keeps to the method and the board with which it began. */
static enum status choose_method(struct installer *installer, const struct request *request)
{
	const struct boot_method *recorded = installer->manifest.method;
	struct boot *boot = &installer->boot;

	if (recorded && boot->method && boot->method != recorded)
		return complain(STATUS_FAILED, "the overlays were installed for %s; remove them first, without --method",
				recorded->name);
	boot->method = boot->method ?: recorded ?: boot_detect(boot);
	boot->board = boot->board ?: installer->manifest.board;
	if (boot->method)
		return boot_read_config(boot);
	if (request->action->plan == overlay_remove)
		return STATUS_OK;
	return complain(STATUS_FAILED, "found no armbianEnv.txt, dietpiEnv.txt, extlinux.conf or EDK2 partition below %s; is /boot mounted? For other boot loaders, see man rkaccel-overlay",
			request->root);
}

static enum status run(struct installer *installer, const struct request *request)
{
	bool writes = !installer->dry_run && request->action->plan != overlay_status;
	int root = installer->boot.root;
	enum status status;

	/* The root directory's lock admits one writer, from its first look to its last change. */
	if (writes && flock(root, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return complain(STATUS_FAILED, "another rkaccel overlay is at work on %s",
				request->root);
	umask(S_IWGRP | S_IWOTH);
	installer->changes.root = root;
	status = manifest_read(root, &installer->manifest) ?: choose_method(installer, request) ?:
		 request->action->plan(installer);
	if (!status && writes)
		status = changes_make(&installer->changes);
	if (!status)
		overlay_report(installer);
	return status;
}

enum status overlay_command(int argc, char **argv)
{
	struct installer *installer = pool_alloc(sizeof(*installer));
	struct request request = { .root = "/" };
	enum status status = STATUS_OK;
	int option;

	installer->catalogue_directory = catalogue_default_directory();
	while (!status && (option = getopt_long(argc, argv, ":h", options, NULL)) != -1)
		status = parse_option(installer, &request, option, argv[optind - 1]);
	if (!status && request.help) {
		usage();
		return STATUS_OK;
	}
	status = status ?: parse_operands(installer, &request, argv + optind);
	if (status)
		return status;

	installer->boot.root = open(request.root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (installer->boot.root < 0)
		return complain(STATUS_FAILED, "cannot open '%s': %s", request.root, strerror(errno));
	status = run(installer, &request);
	close(installer->boot.root);
	return status;
}
