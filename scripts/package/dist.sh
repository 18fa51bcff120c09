#!/bin/sh
# Builds the tarball of the static programs, and FILE.sha256 beside it. scripts/make/install.mk sets
# the variables.
# Usage: dist.sh FILE
set -eu
umask 022
export LC_ALL=C
name=$(basename "$1" .tar.gz)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

install -D -m 755 -t "$stage/$name" "$PROGRAMS/bonsai" "$PROGRAMS/bonsaictl"
# The notices refer to licences that a Debian machine has, and others may not.
{
    scripts/package/notices.sh copyright
    printf '\n==== LGPL-2.1 ====\n\n'
    cat /usr/share/common-licenses/LGPL-2.1
} >"$stage/$name/copyright"
(cd "$stage/$name" && sha256sum bonsai bonsaictl copyright >SHA256SUMS)

tar -C "$stage" -cf "$stage/tar" --format=ustar --sort=name --owner=0 --group=0 --numeric-owner \
    --mode=a-s --mtime="@$SOURCE_DATE_EPOCH" "$name"
gzip -9n <"$stage/tar" >"$1"
(cd "$(dirname "$1")" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$1"
