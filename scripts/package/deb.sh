#!/bin/sh
# Builds the Debian package. scripts/make/install.mk sets the variables.
# Usage: deb.sh FILE
set -eu
umask 022
export LC_ALL=C
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"

# Depends on no file system's block size, as du's answer would.
installed_size() {
    find "$root/usr" -printf '%y %s\n' |
        awk '{ total += $1 == "f" ? int(($2 + 1023) / 1024) : 1 } END { print total }'
}

ZSH_COMPLETIONS=share/zsh/vendor-completions scripts/package/install.sh install "$root/usr"
gzip -9n "$root"/usr/share/man/*/*

gzip -9n >"$root/usr/share/doc/bonsai/changelog.gz" <<END
bonsai ($VERSION) unstable; urgency=medium

  * Release $VERSION. The changes are in the repository's history.

 -- $MAINTAINER  $(date -uR -d "@$SOURCE_DATE_EPOCH")
END

mkdir -p "$root/DEBIAN" "$root/usr/share/lintian/overrides"
cat >"$root/usr/share/lintian/overrides/bonsai" <<END
# The programs are copied into images that hold no libraries.
bonsai: statically-linked-binary
bonsai: embedded-library
END

sources=$(scripts/package/notices.sh sources)
cat >"$root/DEBIAN/control" <<END
Package: bonsai
Version: $VERSION
Architecture: $ARCH
Maintainer: $MAINTAINER
Installed-Size: $(installed_size)
Built-Using: $(echo "$sources" | paste -sd, | sed 's/,/, /g')
Section: admin
Priority: optional
Multi-Arch: foreign
Description: init and process supervisor for containers and small machines
 bonsai runs as PID 1. It passes signals on, reaps orphans, and keeps a tree of
 processes running by the rules of an Erlang/OTP supervisor. It also reads
 supervisord files and Procfiles. bonsaictl inspects and changes a running tree.
 .
 Both programs are static, so they can be copied into any image. Installing this
 package starts nothing and does not replace the system's init.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

find "$root" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group -Zxz --threads-max=1 --build "$root" "$1" >/dev/null
echo "$1"
