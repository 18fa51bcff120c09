#!/bin/sh
# Tells what is linked into the static programs, from the Debian packages behind $SYSROOT. With
# $SYSROOT empty the programs are dynamic, and hold only bonsai's own code.
# Usage: notices.sh copyright     every licence
#        notices.sh sources       a line "SOURCE (= VERSION)" for each library
set -eu
# Each is built from the same source as the static library, and holds its licence.
packages="musl libcap2 libseccomp2 liburing2 libyaml-0-2"

source_of() {
    if [ -e "$SYSROOT/packages/sources" ]; then
        awk -v package="$1" '$1 == package { print $2 " (= " $3 ")" }' "$SYSROOT/packages/sources"
    else
        # shellcheck disable=SC2016
        dpkg-query --show --showformat '${source:Package} (= ${source:Version})\n' "$1:$ARCH"
    fi
}

print_copyright() {
    cat LICENSE
    [ -n "$SYSROOT" ] || return 0
    cat <<END

The programs are linked statically with Debian's builds of the libraries below,
whose source is in Debian's archive under these names and versions. libseccomp
is under the GNU Lesser General Public License 2.1. To use a changed copy of
it, build bonsai's source against that copy with "make".
END
    for package in $packages; do
        source=$(source_of "$package")
        printf '\n==== %s ====\n\n' "$source"
        cat "$SYSROOT/usr/share/doc/$package/copyright"
    done
}

case $1 in
copyright) print_copyright ;;
sources) for package in $packages; do source_of "$package"; done ;;
esac
