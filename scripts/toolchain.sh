#!/bin/sh
# Names whatever the build lacks, and lays out SYSROOT: musl and the libraries, for a compiler that
# then sees none of the system's folders. Installs nothing.
# Usage: toolchain.sh system COMPILER                 only check
#        toolchain.sh musl COMPILER SYSROOT ARCH      from this machine's packages
#        toolchain.sh cross COMPILER SYSROOT ARCH     from Debian's packages for ARCH, downloaded
set -eu
kind=$1
compiler=$2
sysroot=${3-}
arch=${4-}
machine=${compiler%%-*}
root=
missing=

# HEADER:PACKAGE
libraries="liburing.h:liburing-dev yaml.h:libyaml-dev sys/capability.h:libcap-dev
    seccomp.h:libseccomp-dev linux/types.h:linux-libc-dev"

need_compiler() {
    command -v "${compiler%% *}" >/dev/null || missing="$missing $1"
}

need_libraries() {
    for pair in $libraries; do
        [ -e "/usr/include/${pair%:*}" ] || missing="$missing ${pair#*:}"
    done
}

report_missing() {
    [ -n "$missing" ] || return 0
    echo "bonsai cannot be built without:$missing" >&2
    echo "On Debian: apt-get install$missing" >&2
    exit 1
}

fetch_libraries() {
    set -- musl-dev
    for pair in $libraries; do set -- "$@" "${pair#*:}"; done
    # The licences are in these.
    set -- "$@" musl liburing2 libyaml-0-2 libcap2 libseccomp2
    "$(dirname "$0")/fetch-packages.sh" "$arch" "$sysroot/packages" "$@"
    root=$(realpath "$sysroot/packages")
}

lay_out() {
    mkdir -p "$sysroot/include/sys" "$sysroot/lib"
    for header in liburing.h liburing yaml.h seccomp.h seccomp-syscalls.h linux asm-generic \
        "$machine-linux-gnu/asm"; do
        ln -sfn "$root/usr/include/$header" "$sysroot/include/${header##*/}"
    done
    ln -sf "$root/usr/include/sys/capability.h" "$sysroot/include/sys/"
    for library in uring yaml cap seccomp; do
        ln -sf "$root/usr/lib/$machine-linux-gnu/lib$library.a" "$sysroot/lib/"
    done
    # The specs cannot quote a path, so they go through a link whose own path is relative.
    ln -sfn "$root/usr" "$sysroot/usr"
    sed "s|/usr/|$sysroot/usr/|g" "$root/usr/lib/$machine-linux-musl/musl-gcc.specs" \
        >"$sysroot/musl.specs"
}

case $kind in
system)
    need_compiler "$compiler"
    need_libraries
    report_missing
    ;;
musl)
    need_compiler gcc
    [ -e "/usr/lib/$machine-linux-musl/musl-gcc.specs" ] || missing="$missing musl-tools"
    need_libraries
    report_missing
    lay_out
    ;;
cross)
    need_compiler "gcc-$(echo "$machine" | tr _ -)-linux-gnu"
    report_missing
    fetch_libraries
    lay_out
    ;;
esac
