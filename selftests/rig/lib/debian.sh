# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # common.sh sets the locations
# Fetching from Debian's archive, with an apt state of our own for each set of suites.

readonly DEBUG_SERIES=6.18

# write_apt_config SOURCE...: each SOURCE is a sources.list line, with @ for the mirror.
write_apt_config() {
	local mirror

	mirror=${RKACCEL_MIRROR:-$(grep -om1 '[a-z]*://[^ ]*' /etc/apt/sources.list)}
	printf '%s\n' "${@/@/"$mirror"}" >sources.list
	mkdir -p lists/partial
	: >status
	cat >apt.conf <<-EOT
		Dir::Etc::SourceList "$PWD/sources.list";
		Dir::State::Lists "$PWD/lists";
		Dir::State::Status "$PWD/status";
		Dir::Cache "$PWD";
		APT::Architectures { "$(dpkg --print-architecture)"; "arm64"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
	EOT
	APT_CONFIG=$PWD/apt.conf apt-get -qq --error-on=any update
}

# The archive moves on, so the versions chosen here stand until the index is refreshed.
make_stable_index() {
	local releases stock kernel

	say "reading Debian's package lists"
	write_apt_config {deb,deb-src}" @ $SUITE"{,-backports}" main"
	export APT_CONFIG=$PWD/apt.conf

	releases=$(apt-cache pkgnames linux-modules- |
		sed -n 's/^linux-modules-\([0-9][^-]*\)-arm64$/\1/p' | sort -V)
	stock=$(tail -n1 <<<"$releases")
	echo "$stock" >stock.version
	grep -v "^$(series_of "$stock")\." <<<"$releases" | tail -n1 >previous.version
	for kernel in stock previous; do
		apt-cache show "linux-kbuild-$(<$kernel.version)" |
			sed -n 's/^Version: //p' >$kernel-source.version || :
	done
	source_versions linux | sed -n "/^$DEBUG_SERIES\./p" | tail -n1 >debug.version
	source_versions qemu | grep -v '~bpo' | tail -n1 >qemu.version
}

# A snapshot of testing may be past its date. Its signature is still checked.
make_testing_index() {
	say "reading Debian testing's package lists"
	write_apt_config "deb-src [check-valid-until=no] @ forky main"
	APT_CONFIG=$PWD/apt.conf source_versions sparse | tail -n1 >sparse.version
}

source_versions() {
	apt-cache showsrc --only-source "$1" | sed -n 's/^Version: //p' | sort -V
}

series_of() {
	cut -d. -f1,2 <<<"$1"
}

# index stable|testing: prints the directory of that index.
index() {
	cached "index-$1" "${RKACCEL_MIRROR:-}" "make_$1_index"
}

# version_of INDEX NAME: prints the version that the index recorded for NAME.
version_of() {
	local dir

	dir=$(index "$1")
	grep . "$dir/$2.version" || die "Debian's archive no longer has a version for '$2'"
}

# Prints the version of a kernel from the suite itself, which is too old for the driver.
oldest_kernel() {
	local dir

	dir=$(index stable)
	APT_CONFIG=$dir/apt.conf apt-cache pkgnames linux-kbuild- | sed 's/^linux-kbuild-//' |
		sort -V | sed -n 1p
}

# apt_fetch INDEX ARGUMENT...
apt_fetch() {
	local dir

	dir=$(index "$1")
	shift
	APT_CONFIG=$dir/apt.conf apt-get -qq "$@" ||
		die "download failed. If the archive has moved on: selftests/rig/provide refresh"
}

# Unpacks binary packages into the working directory.
unpack_packages() {
	local package

	apt_fetch stable download "$@"
	for package in ./*.deb; do
		dpkg-deb -x "$package" .
		rm "$package"
	done
}

# unpack_source INDEX NAME VERSION: unpacks a source package, with Debian's patches, as ./source.
unpack_source() {
	apt_fetch "$1" source --download-only --only-source "$2=$3"
	dpkg-source -q --no-check --no-copy -x ./*.dsc source >/dev/null
	rm "$2"_*
}
