# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154 # common.sh sets the locations
# Cache items that hold kernels. Each has Image, release, dtbs/, lib/modules/ and build/ (KDIR).

readonly KBUILD_CROSS=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
# Type information would only slow the build and the load.
readonly MODULE_OPTIONS=("${KBUILD_CROSS[@]}" CONFIG_DEBUG_INFO_BTF_MODULES=)
readonly SOURCE_PARTS=(
	LICENSES scripts tools/include tools/scripts tools/testing/selftests drivers/accel/rocket
)

# Debian's arm64 kernels before 7.3 have no accel nodes. Those are a part of drm.ko, so that one
# module is built again with the option on, and the headers are told.
enable_accel_nodes() {
	local drm=accel/drivers/gpu/drm

	say "Debian's $release lacks CONFIG_DRM_ACCEL: building its drm.ko with it (2 minutes)"
	mkdir -p accel/include/trace
	unpack_linux_source "$1" accel drivers/accel drivers/gpu/drm
	sed -i 's/^# \(CONFIG_DRM_ACCEL\) is not set/\1=y/' build/.config
	echo CONFIG_DRM_ACCEL=y >>build/include/config/auto.conf
	echo '#define CONFIG_DRM_ACCEL 1' >>build/include/generated/autoconf.h
	# The panic screen's QR code is the module's only Rust.
	sed -i '/CONFIG_DRM_PANIC_SCREEN_QR_CODE\b/d' \
		build/include/{config/auto.conf,generated/autoconf.h}
	sed -i '\|\sdrivers/gpu/drm/drm\s|d' build/Module.symvers
	sed -i '/^obj-/{/ drm\.o$/!d}' $drm/Makefile

	logged make -C build -j"$(nproc)" M="$PWD/$drm" "${MODULE_OPTIONS[@]}" \
		KCFLAGS="-I$PWD/accel/include/trace" modules
	cat $drm/Module.symvers >>build/Module.symvers
	xz <$drm/drm.ko >"lib/modules/$release/kernel/drivers/gpu/drm/drm.ko.xz"
	rm -r accel
}

# unpack_headers VERSION FLAVOUR: build/ becomes KDIR.
unpack_headers() {
	unpack_packages "linux-headers-$1-$2:arm64" "linux-headers-$1-common" "linux-kbuild-$1"
	echo "$1-$2" >release
	ln -s "usr/src/linux-headers-$1-$2" build
	sed -i "s|/usr/src/|$PWD&|" build/Makefile
}

# provide_headers stock|previous|old: Debian's headers as they are, and no kernel.
provide_headers() {
	local version

	case $1 in
	stock | previous) version=$(version_of stable "$1") ;;
	old) version=$(oldest_kernel) ;;
	*) die "'$1' is not stock, previous or old" ;;
	esac
	cached "headers-$version" "" unpack_headers "$version" arm64
}

# make_debian_kernel stock|previous VERSION FLAVOUR
make_debian_kernel() {
	local release=$2-$3 source

	say "fetching Debian's kernel $release"
	unpack_packages linux-{base,binary-unsigned,modules}-"$release":arm64
	unpack_headers "$2" "$3"
	ln -s usr/lib lib
	ln -s "lib/modules/$release/vmlinuz.unsigned" Image
	ln -s "lib/modules/$release/dtb/rockchip" dtbs
	# Debian leaves this script out, and without it Kbuild skips sparse.
	source=$(provide_debian_source "$1")
	cp "$source/scripts/checker-valid.sh" build/scripts
	grep -qx CONFIG_DRM_ACCEL=y build/.config || enable_accel_nodes "$1"
	depmod -b . "$release"
}

# provide_debian_kernel stock|previous FLAVOUR
provide_debian_kernel() {
	local version

	version=$(version_of stable "$1")
	cached "linux-$version-$2" "" make_debian_kernel "$1" "$version" "$2"
}

# unpack_linux_source stock|previous DIRECTORY PART...
unpack_linux_source() {
	local version name directory=$2

	version=$(version_of stable "$1-source")
	name=linux-source-$(series_of "$version")
	shift 2
	say "fetching the source of Linux $version"
	unpack_packages "$name=$version"
	tar -xf "usr/src/$name.tar.xz" -C "$directory" --strip-components=1 "${@/#/$name/}"
	rm "usr/src/$name.tar.xz"
}

# provide_debian_source stock|previous
provide_debian_source() {
	local version

	version=$(version_of stable "$1-source")
	cached "source-${version%%-*}" "$version ${SOURCE_PARTS[*]}" \
		unpack_linux_source "$1" . "${SOURCE_PARTS[@]}"
}

make_debug_source() {
	say "fetching the source of Linux $1"
	unpack_source stable linux "$1"
	cat "$rig/kernel/debug.Kconfig" >>source/Kconfig
	patch -s -d source -p1 <"$rig/kernel/debug.patch"
}

provide_debug_source() {
	local version changes dir

	version=$(version_of stable debug)
	changes=$(settings_in kernel/debug.Kconfig; settings_in kernel/debug.patch)
	dir=$(cached "source-${version%%-*}" "$version $changes" make_debug_source "$version")
	echo "$dir/source"
}

# Completes an item whose build/ holds a built kernel.
install_built_kernel() {
	ln -s build/arch/arm64/boot/Image Image
	ln -s build/arch/arm64/boot/dts/rockchip dtbs
	cp build/include/config/kernel.release release
	logged make -C build "${KBUILD_CROSS[@]}" INSTALL_MOD_PATH="$PWD" modules_install
}

# make_debug_kernel SOURCE
make_debug_kernel() {
	local kbuild=(make -C "$1" O="$PWD/build" "${KBUILD_CROSS[@]}" -j"$(nproc)") trees

	say "building the $DEBUG_SERIES debug kernel (12 minutes on two cores)"
	logged "${kbuild[@]}" KCONFIG_ALLCONFIG="$rig/kernel/debug.config" allnoconfig
	if settings_in kernel/debug.config | grep -vxFf build/.config; then
		die "the options above, from kernel/debug.config, did not take effect"
	fi
	mapfile -t trees < <(cd "$1/arch/arm64/boot/dts" && printf '%s\n' rockchip/rk3588*.dts)
	logged "${kbuild[@]}" Image modules
	logged "${kbuild[@]}" "${trees[@]/%.dts/.dtb}"
	install_built_kernel
}

provide_debug_kernel() {
	local source

	source=$(provide_debug_source)
	cached linux-debug "${source#"$cache"} $(settings_in kernel/debug.config)" \
		make_debug_kernel "$source"
}

make_own_kernel() {
	ln -s "$1" build
	install_built_kernel
}

provide_kernel() {
	local tree key

	case $1 in
	stock | previous) provide_debian_kernel "$1" arm64 ;;
	16k) provide_debian_kernel stock arm64-16k ;;
	debug) provide_debug_kernel ;;
	*)
		[[ -e $1/arch/arm64/boot/Image && -e $1/modules.order ]] ||
			die "'$1' is not stock, previous, 16k, debug or a built arm64 kernel"
		tree=$(realpath "$1")
		key=$(stat -c '%n %Y' "$tree"/{arch/arm64/boot/Image,modules.order})
		cached linux-own "$key" make_own_kernel "$tree"
		;;
	esac
}

provide_source() {
	case $1 in
	stock | 16k) provide_debian_source stock ;;
	previous) provide_debian_source previous ;;
	debug) provide_debug_source ;;
	*)
		[ -e "$1/Makefile" ] ||
			die "'$1' is not stock, previous, 16k, debug or a kernel tree"
		if [ -e "$1/source" ]; then realpath "$1/source"; else realpath "$1"; fi
		;;
	esac
}

# make_mainline KERNEL-DIRECTORY DRIVER-SOURCE
make_mainline() {
	say "building mainline rocket for $(<"$1/release")"
	cp "$2"/{Makefile,*.[ch]} .
	make -s -C "$1/build" -j"$(nproc)" M="$PWD" "${MODULE_OPTIONS[@]}" \
		CONFIG_DRM_ACCEL_ROCKET=m modules
}

provide_mainline() {
	local kernel source

	kernel=$(provide_kernel "$1")
	source=$(provide_source "$1")/drivers/accel/rocket
	cached mainline-rocket "$kernel $(cat "$source"/*.[ch])" make_mainline "$kernel" "$source"
}
