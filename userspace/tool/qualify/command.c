// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "../overlay/pool.h"
#include "qualify.h"

#define STATE		"/var/lib/rkaccel/qualify"
#define USUAL_ROUNDS	200
#define MOST_ROUNDS	100000

static const char help[] =
	"Usage: rkaccel qualify [run|list|report|apply|revert] [OPTION...]\n\n"
	"Tries the cores, the driver's defaults and each of its experiments on this board,\n"
	"then runs the benchmark. Needs root, and an NPU that nothing else is using. If the\n"
	"board hangs, cycle its power and run this again: it names the step and goes on.\n\n"
	"  run     try the steps that have no result yet, and write the report (the default)\n"
	"  list    show the steps\n"
	"  report  show the results so far, and write the report\n"
	"  apply   turn on the experiments that passed and off the defaults that failed,\n"
	"          now and for later boots\n"
	"  revert  undo that\n\n"
	"  --risky          run: also the steps that may hang the board\n"
	"                   apply: also a clock above 600 MHz\n"
	"  --only STEP,...  run only these steps, and those that they need\n"
	"  --again          repeat steps that have a result; one that hung only if named\n"
	"  --rounds N       how often a step repeats its jobs, 2 to 100000 (200);\n"
	"                   with 2, the benchmark runs only its smallest row\n"
	"  --state DIR      for the journal, on a disk (" STATE ")\n"
	"  --report FILE    where the report goes (report.json in that directory)\n"
	"  --json           print one JSON object\n\n"
	"Exit status: 0 no step failed, 1 one did or the run ended early, 2 bad arguments.";

static const struct option options[] = {
	{ "risky", no_argument, NULL, 'k' },
	{ "only", required_argument, NULL, 'o' },
	{ "again", no_argument, NULL, 'a' },
	{ "rounds", required_argument, NULL, 'n' },
	{ "state", required_argument, NULL, 's' },
	{ "report", required_argument, NULL, 'r' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	const struct action *action;
	const char *state;
	const char *report;
	struct strings only;
	uint32_t rounds;
	bool risky;
	bool again;
	bool help;
	struct journal journal;
};

struct action {
	const char *name;
	enum status (*run)(struct request *request);
	const char *options;	/* those that it takes, by their values above */
};

static bool is_selected(const struct request *request, const struct step *step)
{
	if (!request->only.count || step->kind == STEP_CORE)
		return true;
	for_each_string(named, &request->only)
		for (const char *name = named; name; name = find_step(name)->needs)
			if (!strcmp(name, step->name))
				return true;
	return false;
}

static bool is_due(const struct request *request, const struct step *step)
{
	enum outcome outcome = journal_outcome(&request->journal, step);

	if (outcome == OUTCOME_UNTRIED || outcome == OUTCOME_SKIPPED)
		return true;
	if (!request->again || (step->risky && !request->risky))
		return false;
	return request->only.count ? strings_have(&request->only, step->name) :
				     outcome != OUTCOME_HUNG;
}

/* Why the step cannot run, or "". */
static struct phrase find_obstacle(const struct request *request, const struct step *step)
{
	if (step->risky && !request->risky)
		return phrase("may hang the board, so it needs --risky");
	if (step->kind != STEP_CORE && !good_cores(&request->journal))
		return phrase("needs a core that works");
	if (!has_passed(&request->journal, step->needs))
		return phrase("needs %s to pass", step->needs);
	if (step->parameter && !has_parameter(step->parameter))
		return phrase("the driver has no parameter %s", parameter_name(step->parameter));
	return phrase("%s", "");
}

static enum status check_driver_is_ours(void)
{
	struct rkaccel_info info = { 0 };
	struct rkaccel_device *device;

	if (rkaccel_open(NULL, &device))
		return complain(STATUS_FAILED, "%s; see rkaccel doctor", rkaccel_last_error());
	rkaccel_get_info(device, &info);
	rkaccel_close(device);
	if (!(info.features & RKACCEL_FEATURE_EXTENDED))
		return complain(STATUS_FAILED, "this needs rkaccel's driver; see rkaccel doctor");
	return STATUS_OK;
}

static enum status open_journal(struct request *request)
{
	return take_lock() ?: journal_open(&request->journal, request->state) ?:
	       settle_last_run(&request->journal);
}

static enum status run(struct request *request)
{
	enum status status = open_journal(request) ?: check_driver_is_ours();
	struct journal *journal = &request->journal;
	bool npu_broken = false;

	if (status)
		return status;
	if (!journal_is_current(journal)) {
		fputs("rkaccel: the board, kernel or release has changed; only hangs are "
		      "remembered\n", stderr);
		journal_restart(journal);
	}
	/* A hang should cost nobody else's data. */
	sync();

	for (const struct step *step = steps; step->name && !status && !npu_broken; step++) {
		struct phrase obstacle = find_obstacle(request, step);

		if (!is_selected(request, step))
			continue;
		if (is_due(request, step) && *obstacle.text)
			journal_put(journal, step, OUTCOME_SKIPPED, obstacle.text);
		else if (is_due(request, step))
			status = run_step(journal, step, request->rounds, &npu_broken);
		if (!status)
			print_step(journal, step);
	}
	fflush(stdout);
	if (npu_broken)
		fputs("rkaccel: the NPU has stopped working; reboot, then run this again to go "
		      "on\n", stderr);
	return status ?: journal_save(journal) ?:
	       finish_report(journal, request->report, !npu_broken);
}

static enum status list(struct request *request)
{
	(void)request;
	list_steps();
	return STATUS_OK;
}

static enum status report(struct request *request)
{
	enum status status = open_journal(request);

	if (status)
		return status;
	if (!json_object_object_length(request->journal.steps))
		return complain(STATUS_FAILED, "%s has no results; run rkaccel qualify first",
				request->state);
	for_each_step(step)
		print_step(&request->journal, step);
	return finish_report(&request->journal, request->report, true);
}

static enum status apply(struct request *request)
{
	return open_journal(request) ?: check_driver_is_ours() ?:
	       apply_results(&request->journal, request->risky);
}

static enum status revert(struct request *request)
{
	(void)request;
	return take_lock() ?: revert_results();
}

static const struct action actions[] = {
	{ "run", run, "koansrj" },
	{ "list", list, "j" },
	{ "report", report, "srj" },
	{ "apply", apply, "ksj" },
	{ "revert", revert, "j" },
};

static enum status parse_steps(struct request *request, const char *text)
{
	struct strings names = strings_split(text, ",");

	if (!names.count)
		return complain(STATUS_USAGE, "--only needs a step; see rkaccel qualify list");
	for_each_string(name, &names) {
		if (!find_step(name))
			return complain(STATUS_USAGE,
					"there is no step '%s'; see rkaccel qualify list", name);
		strings_add(&request->only, name);
	}
	return STATUS_OK;
}

static enum status parse_option(struct request *request, int option, const char *word)
{
	switch (option) {
	case 'o':
		return parse_steps(request, optarg);
	case 'n':
		if (parse_number("--rounds", optarg, MOST_ROUNDS, &request->rounds))
			return STATUS_USAGE;
		return request->rounds < FEWEST_ROUNDS ?
		       complain(STATUS_USAGE, "--rounds must be at least %d", FEWEST_ROUNDS) :
		       STATUS_OK;
	case 's':
	case 'r':
		*(option == 's' ? &request->state : &request->report) = optarg;
		return *optarg ? STATUS_OK : complain(STATUS_USAGE, "a path cannot be empty");
	case '?':
		return complain(STATUS_USAGE, "'%s' is no option, or lacks its value", word);
	default:
		request->risky |= option == 'k';
		request->again |= option == 'a';
		request->help |= option == 'h';
		return STATUS_OK;
	}
}

static enum status parse(struct request *request, int argc, char **argv)
{
	struct phrase given = { "" };
	enum status status = STATUS_OK;
	const char *name;
	int option;

	opterr = 0;
	while (!status && (option = getopt_long(argc, argv, "h", options, NULL)) >= 0) {
		status = parse_option(request, option, argv[optind - 1]);
		if (!strchr(given.text, option))
			append(&given, "", "%c", option);
	}
	if (status || request->help)
		return status;

	name = optind < argc ? argv[optind++] : actions->name;
	for (size_t i = 0; i < COUNT(actions); i++)
		if (!strcmp(name, actions[i].name))
			request->action = &actions[i];
	if (!request->action || optind < argc)
		return complain(STATUS_USAGE, "qualify has no argument '%s'",
				request->action ? argv[optind] : name);
	for (const struct option *known = options; known->name; known++)
		if (strchr(given.text, known->val) && !strchr(request->action->options, known->val))
			return complain(STATUS_USAGE, "%s does not take --%s", name, known->name);
	return STATUS_OK;
}

enum status qualify_command(int argc, char **argv)
{
	struct request request = { .action = NULL, .state = STATE, .rounds = USUAL_ROUNDS };
	enum status status = parse(&request, argc, argv);

	if (!status && request.help)
		puts(help);
	if (status || !request.action)
		return status;
	request.report = request.report ?: pool_format("%s/report.json", request.state);
	status = request.action->run(&request);
	json_object_put(request.journal.root);
	return status;
}
