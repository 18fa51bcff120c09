"""Descriptors: none leaks, none is changed, and having too few is survivable."""

import fcntl
import os
import re
import resource
import select
import signal

import pytest

from actors import actor, crash, job, journal, starts, tree, wait_actor, wait_entry
from harness import DEADLINE, SANITIZED
from processes import read_proc

SLEEPER = {"name": "a", "command": "sleep 1000"}


def asleep(init):
    """The sleeper, once it has finished loading and so holds only what it was given."""
    process = init.wait_process("sleep 1000")
    init.wait_for(lambda: re.search("nanosleep|restart", read_proc(process.pid, "wchan")))
    return process


@pytest.mark.parametrize("deny", [[], ["close_range"]])
def test_a_worker_gets_only_its_three_descriptors(bonsai, deny):
    with open(os.devnull) as inherited:
        init = bonsai.start(tree(actor("before"), SLEEPER), pass_fds=[inherited.fileno()],
                            deny=deny)
    descriptors = asleep(init).descriptors
    assert (sorted(descriptors), descriptors[0]) == ([0, 1, 2], "/dev/null")


@pytest.mark.parametrize("with_tree", [False, True])
def test_the_command_gets_what_bonsai_was_given_and_bonsai_keeps_no_copy(bonsai, with_tree):
    reading, writing = os.pipe()
    command = ["bash", "-c", f"echo hello >&{writing}; exec sleep 1000 {writing}>&-"]
    what = (tree(actor("a")), "--", *command) if with_tree else (command,)
    init = bonsai.start(*what, pass_fds=[writing])
    os.close(writing)
    assert sorted(asleep(init).descriptors) == [0, 1, 2]
    with open(reading, "rb", buffering=0) as pipe:
        assert pipe.read(100) == b"hello\n"
        poller = select.poll()
        poller.register(pipe)
        assert poller.poll(DEADLINE * 1000) and pipe.read(100) == b""


def test_a_wrapper_holds_no_folder_busy(bonsai):
    init = bonsai.start(["sleep", "1000"])
    assert os.readlink(f"/proc/{asleep(init).pid}/cwd") == str(bonsai.dir)
    init.wait_for(lambda: os.readlink(f"/proc/{init.pid}/cwd") == "/")


@pytest.mark.parametrize("what", [["actor", "a"], tree(job("a", "echo hi; exec actor a"))])
@pytest.mark.parametrize("make", [os.pipe, os.openpty])
def test_no_flag_of_an_inherited_descriptor_changes(bonsai, what, make):
    ours, shared = make()
    before = fcntl.fcntl(shared, fcntl.F_GETFL)
    init = bonsai.start(what, stdin=shared, stdout=shared, stderr=shared)
    wait_actor(init, "a")
    assert fcntl.fcntl(shared, fcntl.F_GETFL) == before
    assert init.stop() == 0
    assert fcntl.fcntl(shared, fcntl.F_GETFL) == before
    os.close(ours)
    os.close(shared)


def test_it_works_with_descriptors_0_to_2_closed(bonsai):
    closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "-"]
    assert bonsai.run(["sh", "-c", "exit 7"], through=closed).status == 7
    init = bonsai.start(tree(job("noisy", "seq 100000", ready="exit"), actor("a")), through=closed)
    crash(init, "a")
    wait_actor(init, "a")
    assert (init.stop(), journal(init)) == (0, starts("a a") + ["stop a"])


def test_restarts_leak_neither_descriptors_nor_memory(bonsai):
    script = "seq 100; echo err >&2; sleep 1000 & exec actor a -r"
    init = bonsai.start(tree(job("a", script, ready={"fd": 3}, restart_delay=0,
                                 retries="unlimited")))

    def usage_after(restarts):
        for _ in range(restarts):
            crash(init, "a")
        wait_actor(init, "a")
        return len(init.process.descriptors), SANITIZED or init.process.status["VmData"]

    assert usage_after(20) == usage_after(150)


def test_death_is_not_inferred_from_closed_output(bonsai):
    init = bonsai.start(tree(job("a", "exec actor a >&- 2>&-")))
    wait_actor(init, "a")
    assert (init.stop(), journal(init)) == (0, ["start a", "stop a"])


def test_death_is_noticed_while_another_process_holds_the_output(bonsai):
    init = bonsai.start(tree(actor("a")))
    worker = wait_actor(init, "a")
    with open(f"/proc/{worker.pid}/fd/1", "w"):
        worker.signal(signal.SIGKILL)
        wait_entry(init, "start a", 2)
        assert init.stop() == 0


@pytest.mark.parametrize("limit", [16, 32])
def test_running_out_of_descriptors_fails_only_those_starts(bonsai, limit):
    workers = [{"name": f"w{n}", "command": f"actor w{n}"} for n in range(20)]
    init = bonsai.start(tree(*workers, order="parallel", defaults={"retries": "unlimited"}),
                        through=["prlimit", f"--nofile={limit}"])
    init.wait_stderr("could not start")
    assert init.stop() == 0


def test_a_low_soft_limit_binds_workers_but_not_the_tree(bonsai):
    workers = [actor(f"w{n}") for n in range(40)]
    init = bonsai.start(tree(*workers), through=["prlimit", "--nofile=32:1024"])
    last = wait_actor(init, "w39")
    assert resource.prlimit(last.pid, resource.RLIMIT_NOFILE) == (32, 1024)
    assert init.stop() == 0


@pytest.mark.one_backend
@pytest.mark.skipif(SANITIZED, reason="the leak checker cannot run under strace")
@pytest.mark.parametrize("deny", [[], ["close_range"]])
def test_the_cost_of_a_start_does_not_grow_with_the_limit(bonsai, deny):
    def closes(limit):
        trace = ["strace", "-f", "-o", "trace", "-e", "close,fcntl"]
        init = bonsai.run(tree({"name": "a", "command": "true", "ready": "exit"}), deny=deny,
                          through=["prlimit", f"--nofile={limit}", *trace], pid1=False,
                          settle=False)
        assert init.status == 0
        return len(re.findall(r"\b(close|fcntl)\(", bonsai.read("trace")))

    assert closes(resource.getrlimit(resource.RLIMIT_NOFILE)[1]) < closes(1024) + 10
