// SPDX-License-Identifier: MIT
#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "json-output.h"
#include "number.h"
#include "options.h"
#include "text.h"

#define MOST_OPTIONS	16
/* Long options have codes past any character, so that optopt tells them from short ones. */
#define FIRST_CODE	256
/* With a leading "-", getopt gives operands this code, and POSIXLY_CORRECT cannot stop it. */
#define OPERAND_CODE	1

struct parser {
	struct command_option known[MOST_OPTIONS];
	struct option long_options[MOST_OPTIONS + 1];
	struct phrase short_options;
	int count;
};

static void add_option(struct parser *parser, const struct command_option *option)
{
	int index = parser->count++;

	assert(index < MOST_OPTIONS);
	parser->known[index] = *option;
	parser->long_options[index] = (struct option){
		option->name, option->flag ? no_argument : required_argument, NULL,
		FIRST_CODE + index,
	};
	if (option->letter)
		append(&parser->short_options, "", "%c%s", option->letter, option->flag ? "" : ":");
}

/* Returns -1 for a code that is no option's. */
static int index_of(const struct parser *parser, int code)
{
	for (int index = 0; code && index < parser->count; index++)
		if (code == FIRST_CODE + index || code == parser->known[index].letter)
			return index;
	return -1;
}

/* This and the next two say what is wrong, or give "". */
static struct phrase take_number(const char *name, const char *text, uint32_t most, uint32_t *value)
{
	uint64_t number;

	if (!read_unsigned(text, most, &number) || !number)
		return phrase("%s must be a number from 1 to %u, not '%s'", name, most, text);
	*value = (uint32_t)number;
	return (struct phrase){ "" };
}

static struct phrase take_option(const struct command_option *option, const char *value)
{
	if (option->number)
		return take_number(phrase("--%s", option->name).text, value, option->most,
				   option->number);
	if (option->flag)
		*option->flag = true;
	if (option->text)
		*option->text = value;
	if (option->texts)
		strings_add(option->texts, value);
	return (struct phrase){ "" };
}

static struct phrase explain_refusal(const struct parser *parser, const char *command,
				     const char *word)
{
	int index = index_of(parser, optopt);

	if (index >= 0)
		return phrase("--%s %s value", parser->known[index].name,
			      parser->known[index].flag ? "takes no" : "needs a");
	if (isdigit((unsigned char)optopt))
		return phrase("a number cannot be negative");
	return phrase("there is no option %s; see rkaccel %s --help",
		      optopt ? phrase("-%c", optopt).text : word, command);
}

bool read_command_line(struct command_line *line, int argc, char **argv)
{
	struct parser parser = { .short_options = phrase("%s:", line->wraps_command ? "+" : "-") };
	struct phrase first_problem = { "" };
	bool help = false;
	int own_count, code, early = 0;

	for (const struct command_option *own = line->options; own && own->name; own++)
		add_option(&parser, own);
	own_count = parser.count;
	add_option(&parser, &(struct command_option){ "json", .flag = &json_output });
	add_option(&parser, &(struct command_option){ "help", 'h', .flag = &help });

	/* It reads on after a problem, so that a later --json applies to the complaint. */
	while ((code = getopt_long(argc, argv, parser.short_options.text, parser.long_options,
				   NULL)) != -1) {
		int index = index_of(&parser, code);
		struct phrase problem;

		if (code == OPERAND_CODE) {
			argv[++early] = optarg;
			continue;
		}
		if (index < 0) {
			problem = explain_refusal(&parser, line->name, argv[optind - 1]);
		} else {
			problem = take_option(&parser.known[index], optarg);
			line->given |= index < own_count ? 1U << index : 0;
		}
		if (!*first_problem.text)
			first_problem = problem;
	}
	/* The operands gathered at the front join those that follow "--". */
	line->operands = memmove(argv + optind - early, argv + 1, early * sizeof(*argv));
	line->operand_count = argc - optind + early;

	if (*first_problem.text) {
		line->status = complain(STATUS_USAGE, "%s", first_problem.text);
		return false;
	}
	if (help)
		puts(line->help);
	line->status = STATUS_OK;
	return !help;
}

enum status parse_number(const char *name, const char *text, uint32_t most, uint32_t *value)
{
	struct phrase problem = take_number(name, text, most, value);

	return *problem.text ? complain(STATUS_USAGE, "%s", problem.text) : STATUS_OK;
}
