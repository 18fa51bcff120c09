#!/bin/sh
# Boots VMLINUZ in QEMU by software emulation, with this terminal as its console. WORDS are added to
# the kernel's command line. Its network card is connected to nothing but QEMU.
# Usage: [QEMU=COMMAND] [CONSOLE=TTY] boot.sh VMLINUZ WORDS [QEMU-OPTION...]
set -eu
vmlinuz=$1
words=$2
shift 2
# One thread runs all the CPUs: with one each, a guest kernel can lock up as it patches its own code.
# shellcheck disable=SC2086 # $QEMU may hold options
exec ${QEMU:-qemu-system-x86_64} -accel tcg,thread=single -m 256 -nodefaults -display none \
    -no-reboot -serial mon:stdio -nic user,model=virtio-net-pci,restrict=on \
    -kernel "$vmlinuz" -append "console=${CONSOLE:-ttyS0} quiet panic=-1 $words" "$@"
