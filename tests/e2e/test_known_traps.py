"""Ways in which other inits have failed their users, beyond those that a topic's own file has."""

import os
import signal

import pytest

from actors import actor, crash, job, journal, tree, wait_actor
from control import nodes, sleeper, start, wait_state
from harness import wait_for
from outputs import channel, counting
from streams import Capture


def test_a_worker_can_be_stopped_while_it_waits_to_restart(bonsai):
    init = start(bonsai, tree(actor("a", restart_delay="1h")))
    crash(init, "a")
    wait_state(init, "a", "waiting")
    init.ctl("stop", "a", check=True)
    assert nodes(init)["a"]["state"] == "stopped"
    assert (init.stop(), journal(init)) == (0, ["start a"])


def test_a_start_that_found_no_descriptor_is_made_once_there_is_one(bonsai):
    def version(hoarders):
        return tree(*(sleeper(f"w{n}") for n in range(hoarders)), actor("late"), order="parallel",
                    defaults={"retries": "unlimited", "restart_delay": "100ms"})

    init = bonsai.start(version(30), through=["prlimit", "--nofile=96"])
    init.wait_stderr("late could not start")
    bonsai.write("bonsai.yaml", version(1))
    init.signal(signal.SIGHUP)
    wait_actor(init, "late")
    assert init.stop() == 0


@pytest.mark.parametrize("kind", ["pipe", "socket", "pty"])
def test_a_stdout_that_cannot_be_sought_is_not_rotated(bonsai, kind):
    reading, writing = channel(kind, bonsai.dir)
    log = {"format": "raw", "file": "/dev/stdout", "max_size": "1K"}
    init = bonsai.start(tree(job("w", "seq 5000", ready="exit", log=log)), stdout=writing)
    init.out = Capture(reading)
    assert init.wait() == 0
    wait_for(lambda: init.stdout.endswith("\n5000\n"), "the last line")
    os.close(writing)
    assert init.stdout.split() == counting(5000) and "rotate" not in init.stderr


@pytest.mark.one_backend
def test_a_pid_file_from_the_last_run_is_replaced_and_its_pid_left_alone(bonsai):
    bonsai.write("s.conf", "[supervisord]\npidfile=pid\n[program:a]\ncommand=actor a\n")
    init = bonsai.start(["-f", "s.conf"], pid1=False,
                        setup="actor bystander -v >/dev/null 2>&1 & echo $! >pid")
    bystander = wait_actor(init, "bystander")
    wait_actor(init, "a")
    assert bonsai.lines("pid") == [str(init.process.inner_pid)]
    assert init.stop() == 0
    assert bystander.exists and not [entry for entry in journal(init) if "signal" in entry]
