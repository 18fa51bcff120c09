#!/bin/sh
# Writes ROOT to stdout as an initramfs in which root owns everything.
# Usage: pack.sh ROOT
set -eu
cd "$1"
find . | sort | cpio --quiet -o -H newc -R 0:0
