# SPDX-License-Identifier: GPL-2.0-only
# Counts the results in a suite's output. Prints a line for each failure and skip, and then
# "PASSED FAILED SKIPPED". Set `status` to the suite's exit status, and `skips_fail` to forbid skips.
#
# TAP streams may follow each other, and nest behind "# " as kselftest's runner writes them. A test
# with nested results counts as those results. Each stream must have as many results as its plan.

function fail(text) {
	failed++
	print "failed: " text
}

function skip(text) {
	if (skips_fail)
		return fail("a skip is not allowed here: " text)
	skipped++
	print "skipped: " text
}

function end_stream(depth) {
	if (depth in plan) {
		if (plan[depth] != seen[depth] + 0)
			fail("planned " plan[depth] " tests but ran " (seen[depth] + 0))
	} else if (seen[depth]) {
		fail("results without a plan")
	}
	delete plan[depth]
	seen[depth] = 0
}

function take_plan(depth, line,    trailing) {
	trailing = !(depth in plan) && seen[depth]
	if (!trailing)
		end_stream(depth)
	plan[depth] = substr(line, length("1..") + 1) + 0
	if (trailing)
		end_stream(depth)
	else if (!plan[depth])
		skip(line)
}

# before[depth] and failed_before[depth] are the counts when the test at that depth began.
function take_result(depth, line,    nested) {
	end_stream(depth + 1)
	nested = passed + failed + skipped > before[depth]
	seen[depth]++
	if (line ~ /^not ok/) {
		if (failed == failed_before[depth] + 0)
			fail(line)
	} else if (!nested) {
		if (toupper(line) ~ /# SKIP/)
			skip(line)
		else if (line ~ /^ok [0-9]+ selftests: /)
			fail("a kselftest's own results are missing: " line)
		else
			passed++
	}
	begin_test(depth)
}

function begin_test(depth) {
	for (; depth <= MAX_DEPTH; depth++) {
		before[depth] = passed + failed + skipped
		failed_before[depth] = failed + 0
	}
}

BEGIN {
	MAX_DEPTH = 4
	TIMED_OUT = 124
}

{
	sub(/\r$/, "")
	for (level = 0; level < MAX_DEPTH && sub(/^# /, ""); level++)
		;
}

/^K?TAP version / {
	end_stream(level)
	begin_test(level)
}

/^1\.\.[0-9]+( |$)/ {
	take_plan(level, $0)
	begin_test(level)
}

/^(not )?ok [0-9]/ {
	take_result(level, $0)
}

/^Bail out!/ {
	fail($0)
}

END {
	for (level = MAX_DEPTH; level >= 0; level--)
		end_stream(level)
	if (status == TIMED_OUT)
		fail("the suite ran out of time")
	else if (status && !failed)
		fail("the suite exited with status " status)
	if (!(passed + failed + skipped))
		fail("the suite reported no test")
	print passed + 0, failed + 0, skipped + 0
}
