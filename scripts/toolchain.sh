#!/bin/sh
# Names whatever the build lacks, and links the libraries into SYSROOT for musl-gcc, which sees none
# of the system's folders. Installs nothing.
# Usage: toolchain.sh COMPILER SYSROOT
set -eu
compiler=$1
sysroot=$2
missing=

if ! command -v "$compiler" >/dev/null; then
    if [ "$compiler" = musl-gcc ]; then missing=" musl-tools"; else missing=" $compiler"; fi
fi
for pair in liburing.h:liburing-dev yaml.h:libyaml-dev sys/capability.h:libcap-dev \
    seccomp.h:libseccomp-dev linux/types.h:linux-libc-dev; do
    [ -e "/usr/include/${pair%:*}" ] || missing="$missing ${pair#*:}"
done
if [ -n "$missing" ]; then
    echo "bonsai cannot be built without:$missing" >&2
    echo "On Debian: apt-get install$missing" >&2
    exit 1
fi

mkdir -p "$sysroot/include/sys" "$sysroot/lib"
[ "$compiler" = musl-gcc ] || exit 0
multiarch=$(gcc -print-multiarch)
for header in liburing.h liburing yaml.h seccomp.h seccomp-syscalls.h linux asm-generic \
    "$multiarch/asm"; do
    ln -sfn "/usr/include/$header" "$sysroot/include/${header##*/}"
done
ln -sf /usr/include/sys/capability.h "$sysroot/include/sys/"
for library in uring yaml cap seccomp; do
    ln -sf "/usr/lib/$multiarch/lib$library.a" "$sysroot/lib/"
done
