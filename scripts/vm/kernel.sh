#!/bin/sh
# Unpacks the kernel that a Debian metapackage stands for into FOLDER, and indexes its modules.
# Usage: kernel.sh ARCH FOLDER METAPACKAGE
set -eu
PATH=$PATH:/usr/sbin:/sbin
folder=$2
rm -rf "$folder"
"$(dirname "$0")/../fetch-packages.sh" "$1" "$folder" "$3+"
cd "$folder"
[ -d lib/modules ] || ln -s usr/lib lib
depmod -b . "$(ls lib/modules)"
ln boot/vmlinuz-* vmlinuz
