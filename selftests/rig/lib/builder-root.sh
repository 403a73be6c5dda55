# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # common.sh sets the locations
# The cache item that holds the builder's root, and what this machine needs to make and enter it.

install_host_packages() {
	local missing=() sudo=()

	command -v bwrap >/dev/null || missing+=(bubblewrap)
	command -v mmdebstrap >/dev/null || missing+=(mmdebstrap)
	[ -e /usr/share/keyrings/debian-archive-keyring.gpg ] || missing+=(debian-archive-keyring)
	if [ "$EUID" != 0 ]; then
		command -v newuidmap >/dev/null || missing+=(uidmap)
		sudo=(sudo)
	fi
	[ ${#missing[@]} != 0 ] || return 0

	say "installing on this machine: ${missing[*]}"
	if ! "${sudo[@]}" apt-get -qq update ||
	   ! "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends "${missing[@]}"; then
		die "could not install them. As root, run: apt-get install ${missing[*]}"
	fi >&2
}

check_namespaces() {
	local fix="allow user namespaces; a container must be started with that privilege"
	local knob

	bwrap --ro-bind / / --unshare-pid --proc /proc true && return
	for knob in kernel/apparmor_restrict_unprivileged_userns:1:0 \
		    kernel/unprivileged_userns_clone:0:1 user/max_user_namespaces:0:10000; do
		IFS=: read -r knob bad good <<<"$knob"
		if grep -qsx "$bad" "/proc/sys/$knob"; then
			fix="sudo sysctl ${knob//\//.}=$good"
		fi
	done
	die "this machine does not let $(id -un) create namespaces. To fix that: $fix"
}

check_subordinate_ids() {
	local user range=100000-165535

	user=$(id -un)
	[ "$EUID" = 0 ] || grep -qsE "^($user|$EUID):" /etc/subuid ||
		die "$user has no subordinate ids. To fix that:" \
		    "sudo usermod --add-subuids $range --add-subgids $range $user"
}

# Prints nothing on a machine that is not Debian, which leaves the choice to mmdebstrap.
host_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n '/^http/{p;q}'
}

# make_builder_root PACKAGES
make_builder_root() {
	local packages=$1 mirror=${RKACCEL_MIRROR:-$(host_mirror)} mode=unshare arches

	check_subordinate_ids
	[ "$EUID" != 0 ] || mode=root
	arches=$(dpkg --print-architecture)
	[ "$arches" = arm64 ] || arches+=,arm64

	say "creating the Debian $SUITE builder root in $PWD (1 GB, 2 minutes) with: $packages"
	# Going through tar leaves every file to the caller, who can then delete the cache.
	mmdebstrap --mode="$mode" --variant=apt --format=tar --skip=check/qemu \
		--architectures="$arches" --include="$packages" \
		--dpkgopt=path-exclude=/usr/share/{doc,locale,man}/\* --dpkgopt=force-unsafe-io \
		"$SUITE" - ${mirror:+"$mirror"} 2> >(show_progress >&2) |
		tar -x --no-same-owner --exclude=./dev
	touch etc/hosts etc/resolv.conf
}

# Keeps mmdebstrap's own steps and any error, and drops the line for each package.
show_progress() {
	tee mmdebstrap.log |
		grep --line-buffered -E '^([IEW]: |Err|Fetched|Need to get|dpkg: error)'
}

# A root has apt settings of its own, so this machine's proxy goes through the environment.
export_apt_proxy() {
	[ -n "${http_proxy:-}" ] || eval "$(apt-config shell http_proxy Acquire::http::Proxy)"
	export http_proxy
}

provide_builder_root() {
	local packages

	packages=$(settings_in builder.packages | xargs)
	cached builder "$packages" make_builder_root "$packages"
}
