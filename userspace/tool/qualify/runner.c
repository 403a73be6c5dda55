// SPDX-License-Identifier: MIT
/*
 * A step runs in a process of its own, so that this one can put the parameters back whatever
 * becomes of it. Meanwhile the journal says "trying", and a note in /run holds the parameters. A
 * reboot keeps the first and loses the second, which tells a hung board from a killed command.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common/process.h"
#include "../common/root.h"
#include "qualify.h"

/* Held until the command ends; it guards the parameters, the note and every journal. */
#define LOCK		"/run/rkaccel-qualify.lock"
#define LOCK_MODE	0600
#define NOTE		"/run/rkaccel-qualify.saved"
#define NOTE_HEADING	"format=1"

#define STEP_SECONDS		600
#define ROUNDS_PER_SECOND	20
#define DYING_SECONDS		60

/* Returns 0 once @child has ended, -1 after @seconds, or a signal that came first. */
static int await(pid_t child, const sigset_t *signals, time_t seconds, int *status)
{
	const struct timespec limit = { .tv_sec = seconds };

	while (!waitpid(child, status, WNOHANG)) {
		int number = sigtimedwait(signals, NULL, &limit);

		if (number < 0 ? errno == EAGAIN : number != SIGCHLD)
			return number;
	}
	return 0;
}

/* The step's standard output goes to @output. Returns the signal that interrupted it, or 0. */
static int supervise(struct probe *probe, const sigset_t *signals, int output)
{
	time_t seconds = STEP_SECONDS + probe->rounds / ROUNDS_PER_SECOND;
	struct result *result = probe->result;
	int status = 0, ending;
	pid_t child = fork();
	sigset_t children;

	if (child < 0) {
		*result = (struct result){ OUTCOME_UNTRIED, phrase("cannot fork: %m"), true };
		return 0;
	}
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(output, STDOUT_FILENO);
		try_step(probe);
		fflush(stdout);
		_exit(0);
	}

	ending = await(child, signals, seconds, &status);
	if (!ending) {
		if (status || undecided(probe))
			*result = (struct result){ OUTCOME_FAILED, { "its process died" }, false };
		return 0;
	}

	kill(child, SIGKILL);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	if (await(child, &children, DYING_SECONDS, &status))
		*result = (struct result){ OUTCOME_HUNG, { "it is stuck in the kernel" }, true };
	else if (ending < 0)
		*result = (struct result){ OUTCOME_HUNG, phrase("no end after %lld seconds",
								(long long)seconds), false };
	else
		*result = (struct result){ OUTCOME_UNTRIED, { "interrupted" }, false };
	return ending < 0 ? 0 : ending;
}

static enum status restore(const struct settings *saved)
{
	struct phrase error = put_settings(saved);

	return *error.text ? complain(STATUS_FAILED, "%s", error.text) : STATUS_OK;
}

static enum status record_result(struct journal *journal, const struct probe *probe, int output,
				 struct json_object *log)
{
	const struct result *result = probe->result;
	struct json_object *record = journal_put(journal, probe->step, result->outcome,
						 result->detail.text);

	put_count(record, "rounds", probe->rounds);
	if (lseek(output, 0, SEEK_END) > 0 && !lseek(output, 0, SEEK_SET))
		put_value(record, "output", json_object_from_fd(output));
	if (has_failed(journal, probe->step->name))
		put_value(record, "log", log);
	else
		json_object_put(log);
	return journal_save(journal);
}

static enum status run_recorded(struct journal *journal, struct probe *probe, int output)
{
	struct settings saved = current_settings();
	struct held_signals signals;
	int interruption = 0;
	enum status status;

	hold_signals(&signals);
	journal_put(journal, probe->step, OUTCOME_TRYING, "");
	status = save_text(NOTE, phrase(NOTE_HEADING " %s\n", format_settings(&saved).text).text) ?:
		 journal_save(journal);
	if (!status) {
		int log = log_begin(probe->step);
		enum status restored;

		interruption = supervise(probe, &signals.held, output);
		restored = restore(&saved);
		status = record_result(journal, probe, output, log_end(log)) ?: restored;
	}
	if (!status)
		unlink(NOTE);
	if (interruption)
		raise(interruption);
	sigprocmask(SIG_SETMASK, &signals.usual, NULL);
	return status;
}

enum status run_step(struct journal *journal, const struct step *step, uint32_t rounds,
		     bool *npu_broken)
{
	struct probe probe = {
		.step = step,
		.journal = journal,
		.cores = good_cores(journal),
		.rounds = rounds,
		.result = mmap(NULL, sizeof(struct result), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	int output = memfd_create("step", MFD_CLOEXEC);
	enum status status;

	if (probe.result == MAP_FAILED || output < 0)
		return complain(STATUS_FAILED, "cannot prepare %s: %m", step->name);
	probe.result->outcome = OUTCOME_TRYING;
	fflush(stdout);
	status = run_recorded(journal, &probe, output);
	*npu_broken = probe.result->npu_broken;
	munmap(probe.result, sizeof(struct result));
	close(output);
	return status;
}

enum status take_lock(void)
{
	int lock = open(LOCK, O_RDWR | O_CREAT | O_CLOEXEC, LOCK_MODE);

	if (lock < 0)
		return complain(STATUS_FAILED, "cannot open " LOCK ": %s", root_strerror(-errno));
	if (flock(lock, LOCK_EX | LOCK_NB))
		return complain(STATUS_FAILED, "another rkaccel qualify is running");
	return STATUS_OK;
}

enum status settle_last_run(struct journal *journal)
{
	struct phrase note = first_line(NOTE);
	struct settings saved = parse_settings(note.text);
	bool killed = has_prefix(note.text, NOTE_HEADING " ");
	enum status status = killed ? restore(&saved) : STATUS_OK;

	for_each_step(step) {
		if (status || journal_outcome(journal, step) != OUTCOME_TRYING)
			continue;
		if (killed) {
			journal_put(journal, step, OUTCOME_UNTRIED, "interrupted");
		} else {
			journal_put(journal, step, OUTCOME_HUNG, "the board went down during it");
			fprintf(stderr, "rkaccel: the board went down during the step %s, which "
					"will not be tried again\n", step->name);
		}
		status = journal_save(journal);
	}
	if (!status)
		unlink(NOTE);
	return status;
}
