"""The arm64 release, as the init of an emulated machine. `make test-arm64` prepares it."""

import os
import subprocess
from pathlib import Path

import pytest
from machine import SCRIPTS, Machine, tool

VM = Path(os.environ["ARM64_VM"])

# Between them, these take each path through the child's raw system calls.
TREE = """
    machine: {hostname: twig}
    children:
      - name: web
        command: httpd -f -p 8080 -h /www
        ready: {http: "http://localhost:8080/"}
      - name: announced
        command: echo >&3; exec sleep 1000
        ready: {fd: 3}
        replicas: 3
      - name: unmarked
        command: /no-first-line
        ready: exit
        directory: /www
        umask: "027"
      - name: confined
        command: /inspect
        ready: exit
        user: "1234:1234"
        capabilities: [net_bind_service]
        seccomp: {deny: [mkdir, mkdirat]}
        limits: {nofile: 77}
        nice: 5
        resources: {memory: 32M}
      - name: filtered
        command: "! unshare -m true"
        ready: exit
        seccomp: default
      - name: saver
        command: trap 'echo saved; exit 0' TERM; echo up; while :; do sleep 1000 & wait; done
        ready: {log: up}
        log: json
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setenv("QEMU", "qemu-system-aarch64 -machine virt -cpu cortex-a72 -smp 2")
    monkeypatch.setenv("CONSOLE", "ttyAMA0")
    monkeypatch.setenv("BUSYBOX", str(VM / "busybox/bin/busybox"))
    subprocess.run(["tar", "-xf", os.environ["ARM64_TARBALL"], "--strip-components=1"],
                   cwd=tmp_path, check=True)
    tool(SCRIPTS / "root.sh", tmp_path / "minimal", VM / "linux", tmp_path)
    made = Machine(tmp_path, VM / "linux/vmlinuz", tmp_path / "minimal")
    yield made
    made.close()


def test_a_tree_runs(machine, backend):
    machine.write("/etc/hosts", "127.0.0.1 localhost\n")
    machine.write("/www/index.html", "a page\n")
    machine.write("/no-first-line", 'echo "in $PWD with $(umask)"\n')
    machine.write("/inspect", """\
        #!/bin/sh
        echo "uid $(id -u), files $(ulimit -n), nice $(cut -d ' ' -f 19 /proc/$$/stat)"
        grep -E 'CapEff|Seccomp:' /proc/self/status
        echo "memory $(cat /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup)/memory.max)"
        ! mkdir /tmp/denied
    """)
    machine.write("/operate", """\
        #!/bin/sh -e
        echo "$(hostname) is $(uname -m), with $(ls -l /proc/1/fd | grep -c io_uring) rings"
        bonsaictl signal KILL web
        until bonsaictl status --json web | grep -q '"restarts":1'; do sleep 0.1; done
        bonsaictl wait
        wget -qO- http://127.0.0.1:8080/
        bonsaictl scale announced 5
        echo "squares:" $(seq 4 | bonsaictl map -- expr {} '*' {})
        echo /missing | bonsaictl map -- {} || echo "map failed"
        bonsaictl health
        exit 42
    """)
    assert machine.run(TREE, f"BONSAI_BACKEND={backend} BONSAI_COMMAND=/operate") == 42
    for expected in [
        f"twig is aarch64, with {int(backend == 'io_uring')} rings", "in /www with 0027",
        "uid 1234, files 77, nice 5", "CapEff:\t0000000000000400", "Seccomp:\t2",
        "memory 33554432", "a page", "squares: 1 4 9 16", "map failed", '"message":"saved"',
    ]:
        assert expected in machine.console


def test_a_missing_program_is_reported(machine):
    assert machine.run("children: [{name: lost, command: /missing}]") == 127
