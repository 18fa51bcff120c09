"""Cgroups, tested where they cannot touch those of the machine that runs the tests."""

import re

TREE = "/sys/fs/cgroup/bonsai"
# Runs a command alone in a cgroup, as a container runtime would.
IN_A_BOX = """\
    #!/bin/sh
    mkdir -p /sys/fs/cgroup/box
    echo $$ >/sys/fs/cgroup/box/cgroup.procs
    exec "$@"
"""


def test_a_worker_at_its_memory_limit_is_reported_as_out_of_memory(machine):
    assert machine.run("""
        children:
          - {name: idle, command: sleep 1000}
          - name: hog
            command: dd if=/dev/zero of=/dev/null bs=64M count=1
            resources: {memory: 16M}
            retries: 1
    """) == 137
    assert re.search(r"bonsai: .*hog.*out of memory", machine.console)


def test_limits_are_seen_and_felt_from_inside(machine):
    machine.write("/look", """\
        #!/bin/sh
        cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
        echo "in $PWD:" $(cat memory.max memory.swap.max cpu.max pids.max)
        (for i in 1 2 3 4 5 6 7 8; do sleep 1000 & done) || echo "forks ran out"
    """)
    assert machine.run("""
        defaults: {ready: exit}
        children:
          - {name: cpu.max, command: /look, resources: {memory: 20M, cpu: 0.5, pids: 6}}
          - {name: cgroup.procs, command: /look}
    """) == 0
    assert f"in {TREE}/worker-cpu.max: 20971520 0 50000 100000 6\n" in machine.console
    assert f"in {TREE}/worker-cgroup.procs: max max max 100000 max\n" in machine.console
    assert machine.console.count("forks ran out") == 1


def test_leftovers_are_killed_however_they_hide(machine):
    machine.write("/hide", """\
        #!/bin/sh
        own=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
        [ ! -e /ran ] || { pidof sleep || echo nobody is left; exit 0; }
        touch /ran
        mkdir -p $own/deep/er
        trap '' TERM
        ulimit -x 5
        setsid sleep 1000 &
        setsid sleep 1000 &
        echo $! >$own/deep/er/cgroup.procs
        exit 1
    """)
    assert machine.run("""
        children: [{name: hider, command: /hide, restart: transient, stop_timeout: 200ms}]
    """) == 0
    assert "| nobody is left" in machine.console and "killing it" in machine.console


def test_bonsai_in_a_cgroup_of_its_own_limits_workers_and_tidies_up(machine):
    machine.write("/box", IN_A_BOX)
    machine.write("/full.yaml", """
        children:
          - name: filler
            command: dd if=/dev/zero of=/dev/shm/fill bs=4k count=16k
            resources: {memory: 8M}
            retries: 2
    """)
    machine.write("/cpus.yaml", """
        children: [{name: one, replicas: cpus, command: echo counted, ready: exit}]
    """)
    machine.write("/nested", """\
        #!/bin/sh
        cd /sys/fs/cgroup
        echo +memory +cpu +pids >cgroup.subtree_control
        /box bonsai -f /full.yaml
        echo "left in the box: [$(find box -mindepth 1 -type d; cat box/cgroup.subtree_control)]"
        rm /dev/shm/fill
        echo 50000 100000 >box/cpu.max
        /box bonsai -f /cpus.yaml
    """)
    assert machine.run(words="BONSAI_COMMAND=/nested", options=["-smp", "2"]) == 0
    # Its files keep the leaf full, so later lives meet the limit before they even exec.
    assert re.search(r"filler.*out of memory", machine.console)
    assert "gives up" in machine.console and "left in the box: []" in machine.console
    assert machine.console.count("| counted") == 1


def test_what_is_asked_for_and_unavailable_is_a_clear_error(machine):
    machine.write("/box", IN_A_BOX)
    machine.write("/tree.yaml", "children: [{name: a, command: 'true', resources: {memory: 8M}}]")
    machine.write("/etc/passwd", "guest:x:1000:1000::/:/bin/sh\n")
    machine.write("/nested", """\
        #!/bin/sh
        try() { "$@"; echo "status $?"; }
        try /box bonsai -f /tree.yaml
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        try /box sh -c 'bonsai -f /tree.yaml; exit'
        try /box su guest -c 'bonsai -f /tree.yaml'
        mount -o remount,ro /sys/fs/cgroup
        try bonsai -f /tree.yaml
        umount /sys/fs/cgroup
        try bonsai -f /tree.yaml
    """)
    assert machine.run(words="BONSAI_COMMAND=/nested") == 0
    assert re.findall(r"bonsai: .*?([^:,]*)\nstatus 2\n", machine.console) == [
        " but it is not delegated to bonsai's cgroup",
        " but other processes share bonsai's cgroup",
        " /sys/fs/cgroup/box is not delegated to this user",
        " /sys/fs/cgroup is mounted read-only",
        " cgroup v2 is not mounted at /sys/fs/cgroup",
    ]


def test_a_reload_changes_and_lifts_limits(machine):
    machine.write("/change", f"""\
        #!/bin/sh -e
        show() {{ echo "limits" $(cd {TREE}/worker-idle; cat memory.max pids.max); }}
        show
        sed -i 's/memory: 16M/pids: 9/' /etc/bonsai.yaml
        bonsaictl reload
        show
    """)
    assert machine.run("children: [{name: idle, command: sleep 1000, resources: {memory: 16M}}]",
                       "BONSAI_COMMAND=/change") == 0
    assert re.findall(r"limits (.*)", machine.console) == ["16777216 max", "max 9"]
