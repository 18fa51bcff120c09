#!/bin/sh
# Unpacks Debian's packages for any architecture into FOLDER, without their dependencies. apt works
# on lists of its own there, so this needs no root and changes nothing on this machine.
# FOLDER/sources lists each package with the name and version of its source.
# A name that ends in + stands for the first package that the named one depends on.
# Usage: fetch-packages.sh ARCH FOLDER PACKAGE...
set -eu
arch=$1
mkdir -p "$2"
cd "$2"
shift 2

apt=$PWD/.apt
rm -rf "$apt"
mkdir -p "$apt/lists/partial" "$apt/debs"
trap 'rm -rf "$apt"' EXIT

private() {
    program=$1
    shift
    "$program" -qq -o APT::Architecture="$arch" -o APT::Architectures="$arch" \
        -o Dir::State::Lists="$apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$apt" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none "$@"
}

echo "fetching for $arch: $*"
# A source that has nothing for ARCH, or cannot be reached, matters only if the download fails.
private apt-get update 2>"$apt/update.log" || true
for name; do
    shift
    case $name in
    *+) name=$(private apt-cache depends "${name%+}" | sed -n 's/^ *Depends: //p' | head -n 1) ;;
    esac
    set -- "$@" "$name"
done
(cd "$apt/debs" && private apt-get download "$@") || {
    cat "$apt/update.log" >&2
    exit 1
}
for package in "$apt"/debs/*.deb; do
    dpkg-deb -x "$package" .
    # shellcheck disable=SC2016
    dpkg-deb --show --showformat '${Package} ${source:Package} ${source:Version}\n' "$package"
done >sources
