# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # run sets the variables
# Judging a run by the kernel's log and the machine's result file.

readonly EXIT_TIMEOUT=124 EXIT_RIG=125
readonly LOG_LINES_SHOWN=60

# Lockdep, KASAN and the DMA and object debuggers all begin a report with WARNING: or BUG:.
readonly KERNEL_REPORT='WARNING:|BUG:|BUG at|UBSAN:|Internal error:|Unable to handle kernel|'\
'Kernel panic|INFO: (task .* blocked|rcu_.* stall|trying to register)|new suspected memory leaks|'\
'nobody cared|------\[ cut here'

# fail STATUS MESSAGE: shows standard input, which is part of the kernel's log, and exits.
fail() {
	sed 's/\r$//' | cat -v | sed 's/^/rig: | /' >&2
	say "$2; the kernel's log is in $log"
	exit "$1"
}

log_since_command() {
	sed '1,/rig: starting the command/d; /reboot: Power down/d' "$log" |
		tail -n "$LOG_LINES_SHOWN"
}

# judge QEMU_STATUS: returns only if the command and the board both did well.
judge() {
	local status=-1 violations=0

	[ ! -e "$work/result" ] || read -r status violations <"$work/result"

	if grep -aqE "$KERNEL_REPORT" "$log"; then
		fail $EXIT_RIG "the kernel reported a fault" \
			< <(grep -aEm1 -B5 -A"$LOG_LINES_SHOWN" "$KERNEL_REPORT" "$log")
	elif [ "$1" = $EXIT_TIMEOUT ]; then
		fail $EXIT_TIMEOUT "no end after $seconds seconds" \
			< <(tail -n "$LOG_LINES_SHOWN" "$log")
	elif [ "$1" != 0 ] || [ "$status" -lt 0 ] ||
	     ! grep -aq 'rig: starting the command' "$log"; then
		fail $EXIT_RIG "the board did not run the command to its end" \
			< <(tail -n "$LOG_LINES_SHOWN" "$log")
	elif [ "$violations" != 0 ]; then
		fail $EXIT_RIG "model violations: $violations" < <(log_since_command)
	elif [ "$status" != 0 ]; then
		fail "$status" "the command's status is $status" < <(log_since_command)
	fi
}
