"""Performs the sweep's runs in one boot of QEMU, where bonsai may mount, halt and make cgroups.

stage.c is the guest's init. For each run it makes namespaces that pass for a machine, boots bonsai
in them, presses the power button, and tells what came of it.
"""

import collections
import json
import re
import shutil
import signal
import sys

from actors import job
from conftest import make_folder
from harness import BUILD, REPOSITORY
from machine import SCRIPTS, Disk, Machine, tool
from scenarios import between
from sites import Reached
from trial import check_order

TESTS = REPOSITORY / "tests"
KERNEL = BUILD.parent / "vm" / "linux-6.12"
# The host reaches the others. What decides that this is a machine is faked here.
OURS = (r"(?!machine_is_ours)\w+ init/(machine/|os/cgroup|os/cpus|daemon/buttons)"
        "|arrange_descriptors")

TREE = between(
    job("hider", "mkdir /sys/fs/cgroup/bonsai/worker-hider/deep; sleep 1000 & echo >&3; wait",
        ready={"fd": 3}, stop_timeout=0),
    job("limited", "exit", ready="exit", restart="transient", replicas="cpus",
        resources={"memory": "32M", "cpu": 1, "pids": 9}),
    defaults={"restart_delay": "10ms", "retries": 2}, grace_period="unlimited",
    machine={
        "hostname": "twig",
        "modules": ["ext4", "virtio_blk"],
        "mounts": [{"source": "/dev/vda", "target": "/srv/data"},
                   {"source": "/etc/resolv.conf", "target": "/srv/file", "options": "bind"}],
        "sysctl": {"kernel.domainname": "tree"},
        "network": {"lo": {"address": "127.0.0.2/8", "dns": "127.0.0.53"}},
    })

SETUP = """\
    #!/bin/sh -e
    mount -t devtmpfs none /dev
    mount -t proc none /proc
    mount -t sysfs none /sys
    mount -t cgroup2 none /sys/fs/cgroup
    echo +memory +cpu +pids >/sys/fs/cgroup/cgroup.subtree_control
    modprobe -a virtio_blk button evdev
    mount -t ext4 /dev/vda /tmp
    dd if=/dev/zero of=/tmp/swap bs=64k count=1
    mkswap /tmp/swap
    umount /tmp
    exec stage /dev/input/"$(basename /sys/devices/LNXSYSTM:00/LNXPWRBN:00/input/input*/event*)"
"""


def check(fault, said, facts):
    assert facts["end"] == [str(signal.SIGINT.value)], "it did not power the machine off"
    assert "bonsai: crashed" not in said, "it crashed"
    check_order(facts["journal"])
    assert facts["asked"] or fault.key, "the scenario failed before any fault"
    is_mild = fault.is_passing and not fault.earlier
    if facts["journal"] and not facts["asked"]:
        assert not (is_mild and fault.is_shortage), "a shortage ended it"
    if is_mild and "cannot mount /proc" not in said:
        assert not facts["dirty"], "it left a disk writable"
    if fault.strikes("take_console", "announce"):
        return
    status = re.search(r"bonsai: exit status (\d+)", said)
    assert status, "it halted without its status"
    if not facts["asked"]:
        assert status[1] != "0" and said[:status.start()].strip(), "it ended without a reason"


class Guest:
    scenarios = [("machine", "the guest's backend")]

    def __init__(self, options):
        self.depth = options.depth
        self.folder = make_folder(0o755)
        root = self.folder / "minimal"
        tool(SCRIPTS / "root.sh", root, KERNEL, BUILD)
        for source in (TESTS / "faults" / "stage.c", TESTS / "e2e" / "helpers" / "actor.c"):
            tool("cc", "-static", "-O1", "-D_GNU_SOURCE", source, "-lseccomp",
                 "-o", root / "bin" / source.stem)
        self.machine = Machine(self.folder, KERNEL / "vmlinuz", root)
        self.machine.write("/setup", SETUP)
        self.machine.write("/etc/resolv.conf", "")
        self.machine.boot(json.dumps(TREE), "rdinit=/setup loglevel=0",
                          Disk(self.folder / "data.img").as_virtio())
        self.runs = 0

    def close(self):
        self.machine.close()
        shutil.rmtree(self.folder)

    def takes(self, place):
        return re.match(OURS, place)

    def perform(self, runs):
        return map(self._perform, runs)

    def _await_stage(self):
        try:
            self.machine.wait_console(f"ready {self.runs}\n")
        except AssertionError:
            sys.exit(f"the guest has stopped:\n{self.machine.console[-3000:]}")

    def _perform(self, run):
        self._await_stage()
        numbers = [number for each in run.fault.armed()
                   for number in (each.target, each.error, each.times)]
        self.machine.type(" ".join(map(str, [self.depth, *numbers])) + "\n")
        self.runs += 1
        self._await_stage()
        report = self.machine.console.rpartition(f"ready {self.runs - 1}\n")[2]
        facts = collections.defaultdict(list)
        for kind, _, text in (line.partition(" ") for line in report.splitlines()):
            facts[kind].append(text)
        said, problem = "\n".join(facts["said"]), None
        try:
            check(run.fault, said, facts)
        except AssertionError as error:
            problem = f"{error}; {facts['end']} {facts['stage:']}\n{said[-900:]}"
        return bool(facts["fired"]), problem, [
            Reached(int(key), name, tuple(filter(None, map(int, frames))), 1)
            for name, key, *frames in map(str.split, facts["site"])]
