# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # common.sh and run set the variables
# Booting the machine, and judging the run.

readonly EXIT_TIMEOUT=124 EXIT_RIG=125
readonly LOG_LINES_SHOWN=60

# The early console stays for good, so the guest needs no serial driver and loses no message.
readonly KERNEL_ARGUMENTS=(
	"earlycon=uart8250,mmio32,0xfeb50000" keep_bootcon console=null loglevel=7 printk.devkmsg=on
	panic=-1 oops=panic cpuidle.off=1 nokaslr
)
# Work of Debian's kernels that has nothing to do with the NPU, and takes a third of their boot.
readonly QUICK_BOOT_ARGUMENTS=(
	initcall_blacklist=load_system_certificate_list cryptomgr.notests lsm=capability audit=0
	ipv6.disable=1 rodata=off
)

# Lockdep, KASAN and the DMA and object debuggers all begin a report with WARNING: or BUG:.
readonly KERNEL_REPORT='WARNING:|BUG:|BUG at|UBSAN:|Internal error:|Unable to handle kernel|'\
'Kernel panic|INFO: (task .* blocked|rcu_.* stall|trying to register)|new suspected memory leaks|'\
'nobody cared|------\[ cut here'

boot() {
	local options=(
		-machine "rk3588,settings=$work/settings,result=$work/result,top-bank=$top_bank"
		-nodefaults -display none -no-reboot -seed 1 -m "$ram" -smp "$cpus"
		-kernel "$kernel/Image" -dtb "$work/board.dtb" -initrd "$work/initramfs"
		-serial "file:$log" -D "${RKACCEL_QEMU_LOG:-/dev/null}"
	)
	local append=("${KERNEL_ARGUMENTS[@]}")

	case $kernel_name in
	stock | previous | 16k) append+=("${QUICK_BOOT_ARGUMENTS[@]}") ;;
	debug) append+=(kmemleak=on) ;;
	esac
	[ -z "$lean" ] || append+=("initcall_blacklist=clk_debug_init,slab_sysfs_init")
	options+=(-append "${append[*]} ${kernel_arguments[*]}")
	if [ -n "$threaded" ]; then
		options+=(-accel "tcg,thread=multi")
	else
		options+=(-accel tcg -icount "shift=0,sleep=off")
	fi
	if [ -n "$share" ]; then
		options+=(-fsdev "local,id=share,path=${share//,/,,},security_model=none"
			  -device "virtio-9p-device,fsdev=share,mount_tag=share")
	fi
	printf '%s\n' "${settings[@]}" >"$work/settings"
	timeout --foreground --kill-after=5 "$seconds" \
		"$machine/qemu-system-aarch64" "${options[@]}" </dev/null
}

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
