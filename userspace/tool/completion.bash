# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Bash completion for rkaccel. All that it offers comes from the tool's own --help.

# The first words of the indented rows, as in "  matmul   multiply two matrices".
_rkaccel_commands() {
	sed -nE 's/^  ([a-z][a-z0-9-]*) .*/\1/p'
}

# The literal words after the command in usage lines, as in "rkaccel overlay status|install".
_rkaccel_actions() {
	sed -nE "s/^(Usage:)? +rkaccel $1 \[?([a-z][a-z |-]*[a-z])([] ].*)?$/\2/p" |
		sed 's/ *| */|/g; s/ .*//; y/|/ /'
}

_rkaccel() {
	local tool=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help choices=''

	[[ $tool != \~/* ]] || tool=$HOME/${tool#*/}
	if ((COMP_CWORD == 1)); then
		help=$("$tool" --help 2>/dev/null)
		choices="$(_rkaccel_commands <<<"$help") --help --version"
	elif [[ $command =~ ^[a-z][a-z0-9-]*$ ]]; then
		help=$("$tool" "$command" --help 2>/dev/null)
		if [[ $word == -* ]]; then
			choices=$(grep -E '^(Usage:| +rkaccel| +-)' <<<"$help" |
				sed -E 's/([^ ])  .*/\1/' | grep -oE -- '--[a-z][a-z0-9-]*')
		elif [[ $previous == --type ]]; then
			choices=$(grep -e '^ *--type ' <<<"$help" | grep -oE '\w+_\w+')
		elif ((COMP_CWORD == 2)); then
			choices=$(_rkaccel_actions "$command" <<<"$help")
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

# Where there is nothing to offer, file names are.
complete -o default -F _rkaccel rkaccel
