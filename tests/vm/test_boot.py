"""bonsai as the kernel's own init, from power-on to power-off."""

import re
import shutil

import pytest

from harness import REPOSITORY
from machine import Disk

SAVER = """\
    #!/bin/sh
    sleep 1000 &
    trap 'echo "$BONSAI_NAME saved" >>"$1"; exit 0' TERM
    echo "$BONSAI_NAME is up"
    wait
"""


def test_the_example_runs_on_io_uring_and_stops_on_control_c(machine):
    machine.boot((REPOSITORY / "conf/vm.yaml").read_text(), "BONSAI_BACKEND=io_uring")
    machine.wait_console("Hello from bonsai, on Linux")
    machine.type("\x03")
    assert machine.wait() == 0
    assert "Power down" in machine.console


def test_the_machine_is_prepared(machine):
    for folder in ("dev", "proc", "sys", "run"):
        shutil.rmtree(machine.root / folder)
    machine.write("/look", """\
        #!/bin/sh -e
        cat /proc/mounts /etc/resolv.conf
        ip address; ip route; ip -6 route
        echo "host $(hostname), swappiness $(cat /proc/sys/vm/swappiness)" >/dev/stdout
        echo "files $(ulimit -Sn) $(ulimit -Hn), ctrl-alt-del $(cat /proc/sys/kernel/ctrl-alt-del)"
        echo "napi_tx $(cat /sys/module/virtio_net/parameters/napi_tx)" >/dev/fd/1
        echo "path $PATH, ring $(ls -l /proc/1/fd | grep -c io_uring)" >/dev/tty
    """)
    assert machine.run("""
        machine:
          hostname: twig
          modules: [virtio-pci, virtio_net napi_tx=0, ext4]
          mounts:
            - {target: /srv/deep/er, type: tmpfs, options: "noexec,size=1m"}
            - {source: /etc, target: /view, options: "bind,ro"}
          sysctl: {vm.swappiness: 7}
          network:
            eth0:
              address: [10.0.2.15/24, "fd00::15/64"]
              gateway: 10.0.2.2
              dns: [10.0.2.3]
              mtu: 1400
        children: [{name: idle, command: sleep 1000}]
    """, "BONSAI_COMMAND=/look") == 0
    for expected in [
        " /proc proc ", " /sys sysfs ", " /dev devtmpfs ", " /dev/pts devpts ", " /dev/shm tmpfs ",
        " /run tmpfs ", " /sys/fs/cgroup cgroup2 ", " /srv/deep/er tmpfs rw,noexec", "size=1024k",
        " /view rootfs ro", "nameserver 10.0.2.3", "<LOOPBACK,UP", "inet 127.0.0.1/8", "mtu 1400",
        "inet 10.0.2.15/24 brd 10.0.2.255", "inet6 fd00::15/64", "default via 10.0.2.2 dev eth0",
        "host twig, swappiness 7", "files 1024 1048576, ctrl-alt-del 0", "napi_tx N",
        "path /usr/local/sbin:", "ring 1",
    ]:
        assert expected in machine.console
    assert "cannot" not in machine.console


def test_the_power_button_stops_in_order_and_leaves_a_clean_disk(machine):
    disk = Disk(machine.folder / "data.img")
    machine.write("/saver", SAVER)
    machine.boot("""
        machine:
          modules: [virtio_pci, virtio_blk]
          mounts: [{source: /dev/vda, target: /my data}]
        defaults: {ready: {log: is up}}
        children:
          - {name: database, command: [/saver, /my data/saved], log: {file: /my data/log}}
          - {name: web, command: [/saver, /my data/saved]}
    """, options=disk.as_virtio())
    machine.wait_console("web is up")
    machine.monitor("system_powerdown")
    assert machine.wait() == 0
    disk.assert_clean()
    assert disk.read("/saved") == "web saved\ndatabase saved\n"
    assert "database is up" in disk.read("/log")


def test_control_alt_delete_stops_a_writable_root_disk_cleanly(machine):
    machine.write("/saver", SAVER)
    machine.boot("""
        machine: {on_exit: reboot, mounts: [{source: root, target: /, options: "remount,rw"}]}
        children: [{name: web, command: /saver /saved}]
    """, from_disk=True)
    machine.wait_console("web is up")
    machine.monitor("sendkey ctrl-alt-delete")
    assert machine.wait() == 0
    assert "Restarting system" in machine.console
    machine.root_disk.assert_clean()
    assert machine.root_disk.read("/saved") == "web saved\n"


def test_fstab_options_a_bound_file_and_a_swap_file(machine):
    disk = Disk(machine.folder / "data.img")
    machine.write("/etc/motd", "bound file\n")
    machine.write("/look", """\
        #!/bin/sh -e
        cat /srv/motd
        dd if=/dev/zero "of=/data/my swap" bs=1M count=1
        mkswap "/data/my swap"
        swapon "/data/my swap"
    """)
    assert machine.run("""
        machine:
          modules: [virtio_pci, virtio_blk]
          mounts:
            - {source: /dev/vda, target: /data, options: "auto,nouser,nofail,_netdev,x-note=1"}
            - {source: LABEL=spare, target: /spare, type: ext4, options: nofail}
            - {source: /etc/motd, target: /srv/motd, options: "bind,ro"}
        children: [{name: look, command: /look, ready: exit}]
    """, options=disk.as_virtio()) == 0
    assert re.search("warning: .* cannot mount /spare: name the device", machine.console)
    assert "bound file" in machine.console
    disk.assert_clean()


def test_a_read_only_root_disk(machine):
    machine.write("/etc/resolv.conf", "")
    machine.write("/look", """\
        #!/bin/sh
        cat /etc/resolv.conf && bonsaictl health && ! touch /file 2>/dev/null && exit 5
    """)
    assert machine.run("""
        machine: {network: {lo: {dns: 127.0.0.53}}}
        children: [{name: idle, command: sleep 1000}]
    """, "ro BONSAI_COMMAND=/look", from_disk=True) == 5
    assert "nameserver 127.0.0.53" in machine.console and "cannot" not in machine.console


def test_a_command_among_stray_words_needs_no_file(machine):
    words = 'splash single --bogus colour=red BONSAI_COMMAND="expr 6 + 36" -- more words'
    assert machine.run(words=words) == 0
    assert re.search(r"^42$", machine.console, re.MULTILINE)


def test_a_shell_on_the_console_has_job_control(machine):
    machine.boot(words="BONSAI_COMMAND=sh")
    machine.wait_console("# ")
    machine.type("sh -c 'echo $((6 * 7)); exec sleep 1000'\n")
    machine.wait_console("\n42\n")
    machine.type("\x1a")
    machine.wait_console("Stopped")
    machine.type("kill -9 %1; wait; exec sh -c 'exit 9'\n")
    assert machine.wait() == 9
    assert "job control turned off" not in machine.console


IDLE = "children: [{name: idle, command: sleep 1000}]\n"


@pytest.mark.parametrize("tree, message", [
    (None, "/etc/bonsai.yaml"),
    ("children: [{name: a, comand: b}]", "/etc/bonsai.yaml:1:22"),
    (IDLE + "machine: {modules: [nonesuch]}", "module nonesuch is neither built in nor listed"),
    (IDLE + "machine: {mounts: [{source: /dev/vdz, target: /m}]}", "there is no /dev/vdz"),
    (IDLE + "machine: {sysctl: {vm.nonesuch: 1}}", "cannot set sysctl vm.nonesuch"),
], ids=["no file", "bad key", "module", "mount", "sysctl"])
def test_a_bad_file_prints_its_error_and_powers_off(machine, tree, message):
    assert machine.run(tree) == 2
    assert message in machine.console and "Power down" in machine.console


def test_a_machine_without_a_console_still_runs_and_halts(machine):
    disk = Disk(machine.folder / "data.img")
    machine.boot("""
        machine:
          modules: [virtio_pci, virtio_blk]
          mounts: [{source: /dev/vda, target: /data, type: ext4}]
        children: [{name: job, ready: exit, command: "echo chatter; echo ran >/data/ran"}]
    """, "8250.nr_uarts=0", disk.as_virtio())
    machine.wait_until_off()
    disk.assert_clean()
    assert disk.read("/ran") == "ran\n"


def test_a_privileged_container_is_not_the_machine(machine):
    machine.write("/nested", """\
        #!/bin/sh
        unshare -pfm sh -c 'umount -l /proc; exec bonsai -- sh -c "[ ! -e /proc/self ] && exit 7"'
        echo "the container ended with $?"
    """)
    assert machine.run(words="BONSAI_COMMAND=/nested") == 0
    assert "the container ended with 7" in machine.console
    assert machine.console.count("exit status") == 1
