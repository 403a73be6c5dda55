// SPDX-License-Identifier: MIT
/* rkaccel trace FILE and rkaccel trace diff: their arguments and their input. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report.h"
#include "scanner.h"
#include "trace.h"

#define KERNEL_LOG		"/dev/kmsg"
#define SHOWN_DIFFERENCES	12

static const char diff_help[] =
	"Usage: rkaccel trace diff GOOD BAD [--all] [--json]\n\n"
	"Aligns the commits of two traced runs, or takes two register snapshots, and shows the\n"
	"first registers that differ. Either file may be - for standard input.\n\n"
	"  --all     show every difference\n"
	"  --json    print one JSON object\n\n"
	"Exit status: 0 no difference, 1 they differ, 2 nothing to compare or unreadable input.";

struct arguments {
	const char *files[2];
	size_t count;
	bool all, help;
};

static volatile sig_atomic_t interrupted;
static struct precedents precedents;

static void interrupt(int signal)
{
	interrupted = signal;
}

static enum status parse(int argc, char **argv, bool diff, struct arguments *arguments)
{
	bool options = true;

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];

		if (!options || word[0] != '-' || !word[1]) {
			if (arguments->count > diff)
				return complain(STATUS_USAGE, "'%s' is one file too many", word);
			arguments->files[arguments->count++] = word;
		} else if (!strcmp(word, "--")) {
			options = false;
		} else if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
			arguments->help = true;
		} else if (diff && !strcmp(word, "--all")) {
			arguments->all = true;
		} else if (strcmp(word, "--json")) {
			return complain(STATUS_USAGE, "trace has no option %s", word);
		}
	}
	return STATUS_OK;
}

static bool is_kernel_log(int fd)
{
	struct stat file, log;

	return !fstat(fd, &file) && S_ISCHR(file.st_mode) && !stat(KERNEL_LOG, &log) &&
	       file.st_rdev == log.st_rdev;
}

static bool is_compressed(const char *text, ssize_t size)
{
	return size >= 4 && (starts_with(text, "\x1f\x8b\x08") || starts_with(text, "\xfd" "7zX") ||
			     starts_with(text, "\x28\xb5\x2f\xfd"));
}

/* Returns an errno. Ctrl-C ends an endless input, such as trace_pipe, and the verdict follows. */
static int read_all(int fd, struct scanner *scanner)
{
	struct sigaction action = { .sa_handler = interrupt, .sa_flags = SA_RESETHAND };
	bool kernel_log = is_kernel_log(fd), first = true;

	if (kernel_log)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	sigaction(SIGINT, &action, NULL);
	while (!interrupted) {
		ssize_t size = read(fd, scanner_space(scanner), SCANNER_READ_SIZE);

		if (!size || (size < 0 && kernel_log && errno == EAGAIN))
			break;
		/* EPIPE: the kernel has overwritten a record. */
		if (size < 0 && errno != EINTR && !(kernel_log && errno == EPIPE))
			return errno;
		if (first && is_compressed(scanner_space(scanner), size))
			return EILSEQ;
		if (size > 0)
			scanner_add(scanner, size);
		first = false;
	}
	return 0;
}

/* NULL after a complaint. */
static struct analysis *analyse(const char *path, struct run *run)
{
	struct analysis *analysis = analysis_create(&precedents);
	struct scanner *scanner = analysis ? scanner_create(analysis) : NULL;
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int error = fd < 0 ? errno : 0;

	if (scanner) {
		analysis->run = run;
		error = error ?: read_all(fd, scanner);
		analysis->interrupted = interrupted;
		scanner_finish(scanner);
	}
	if (fd >= 0)
		close(fd);
	if (scanner && !error)
		return analysis;

	free(analysis);
	if (error == EILSEQ)
		complain(STATUS_USAGE, "%s is compressed; unpack it into rkaccel trace -", path);
	else
		complain(STATUS_USAGE, "cannot read %s: %s%s", path, strerror(error ?: ENOMEM),
			 strcmp(path, KERNEL_LOG) ? "" : "; try: sudo dmesg | rkaccel trace");
	return NULL;
}

static void show(struct json_object *report, void (*print)(FILE *, struct json_object *))
{
	if (json_output) {
		print_json(report);
	} else {
		print(stdout, report);
		json_object_put(report);
	}
}

enum status analyse_command(int argc, char **argv)
{
	struct arguments arguments = { .files = { isatty(STDIN_FILENO) ? KERNEL_LOG : "-" } };
	enum status status = parse(argc, argv, false, &arguments);
	struct analysis *analysis;

	if (!status && arguments.help)
		trace_usage();
	if (status || arguments.help)
		return status;
	analysis = analyse(arguments.files[0], NULL);
	if (!analysis)
		return STATUS_USAGE;
	show(report_create(analysis, &status), print_report);
	free(analysis);
	return status;
}

static enum status check_comparable(const char *path, const struct run *run)
{
	const struct snapshot *snapshot = &run->snapshot;

	if (snapshot->count > 1)
		return complain(STATUS_USAGE, "%s holds several snapshots; give one core's", path);
	if (snapshot->count && snapshot->version != SNAPSHOT_VERSION)
		return complain(STATUS_USAGE, "%s is a snapshot of an unknown version", path);
	if (snapshot->count && !field_value(&snapshot->state, "powered"))
		return complain(STATUS_USAGE, "%s shows an unpowered core; set its hold file",
				path);
	if (!snapshot->count && !run->count)
		return complain(STATUS_USAGE, "%s holds no snapshot and no commit; set trace_log=1",
				path);
	return STATUS_OK;
}

/* Both logs have added to the precedents, so a pass in GOOD counts for a hang in BAD. */
static enum status show_differences(const struct arguments *arguments, struct run *runs,
				    struct analysis *bad)
{
	struct json_object *comparison, *report;
	enum status status;

	if (check_comparable(arguments->files[0], &runs[0]) ||
	    check_comparable(arguments->files[1], &runs[1]))
		return STATUS_USAGE;
	if (runs[0].snapshot.count != runs[1].snapshot.count)
		return complain(STATUS_USAGE, "a snapshot cannot be compared with a run");
	comparison = compare(&runs[0], &runs[1], arguments->all ? SIZE_MAX : SHOWN_DIFFERENCES);
	if (!comparison)
		return complain(STATUS_USAGE, "%s", strerror(ENOMEM));

	report = report_create(bad, &status);
	json_object_object_add(comparison, "findings",
			       json_object_get(json_object_object_get(report, "findings")));
	json_object_put(report);
	status = json_object_get_boolean(json_object_object_get(comparison, "passed")) ?
		 STATUS_OK : STATUS_FAILED;
	show(comparison, print_comparison);
	return status;
}

enum status diff_command(int argc, char **argv)
{
	struct arguments arguments = { 0 };
	enum status status = parse(argc, argv, true, &arguments);
	struct analysis *good, *bad;
	struct run *runs;

	if (!status && arguments.help)
		puts(diff_help);
	if (status || arguments.help)
		return status;
	if (arguments.count != COUNT(arguments.files))
		return complain(STATUS_USAGE, "trace diff takes two files, GOOD and BAD");
	runs = calloc(COUNT(arguments.files), sizeof(*runs));
	if (!runs)
		return complain(STATUS_USAGE, "%s", strerror(ENOMEM));

	good = analyse(arguments.files[0], &runs[0]);
	bad = good ? analyse(arguments.files[1], &runs[1]) : NULL;
	status = bad ? show_differences(&arguments, runs, bad) : STATUS_USAGE;
	free(bad);
	free(good);
	free(runs);
	return status;
}
