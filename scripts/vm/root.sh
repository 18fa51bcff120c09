#!/bin/sh
# Lays out a minimal root file system in ROOT: bonsai and bonsaictl from PROGRAMS, BusyBox, and the
# modules for virtio and the power button from KERNEL, a folder that kernel.sh has made.
# Usage: [BUSYBOX=FILE] root.sh ROOT KERNEL PROGRAMS
set -eu
PATH=$PATH:/usr/sbin:/sbin
root=$1
kernel=$(realpath "$2")
programs=$3

rm -rf "$root"
umask 022
for folder in bin sbin etc dev proc sys run tmp; do
    mkdir -p "$root/$folder"
done
chmod 1777 "$root/tmp"
install "$programs"/bonsai "$programs"/bonsaictl "${BUSYBOX:-/bin/busybox}" "$root/bin/"
# The kernel runs the first from an initramfs, and the second from a disk.
ln -s bin/bonsai "$root/init"
ln -s ../bin/bonsai "$root/sbin/init"
for applet in $(/bin/busybox --list); do
    [ -e "$root/bin/$applet" ] || ln -s busybox "$root/bin/$applet"
done

release=$(ls "$kernel/lib/modules")
mkdir -p "$root/lib/modules/$release"
for list in order builtin builtin.modinfo; do
    cp "$kernel/lib/modules/$release/modules.$list" "$root/lib/modules/$release/"
done
modprobe -q -C /dev/null -d "$kernel" -S "$release" --show-depends -a \
    virtio_pci virtio_mmio virtio_blk virtio_net button gpio_keys evdev |
    while read -r verb file _; do
        [ "$verb" != insmod ] || install -D -m 644 "$file" "$root${file#"$kernel"}"
    done
depmod -b "$root" "$release"
