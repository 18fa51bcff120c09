"""What else the test build can show: allocations, crashes, and a wall clock that jumps."""

import errno
import os
import signal
import time

import pytest

from actors import (actor, await_file, crash, job, journal, starts, stops, tree, wait_actor,
                    wait_entry)
from board import Armed, Board
from harness import SANITIZED, wait_for
from scenarios import crash_on_next_signal, server
from sites import find_key


def test_reaping_restarting_and_stopping_allocate_nothing(bonsai):
    board = Board.create(bonsai.dir)
    init = bonsai.start(tree(
        actor("a"), actor("b", stop_command="kill $BONSAI_PID"),
        job("parent", "(true &); setsid actor orphan & exec actor parent", ready={"after": "1ms"}),
        server("web", listen=[8080], ready="notify", log="none",
               health={"http": "http://127.0.0.1:8080/", "interval": "5ms", "failures": 1000}),
        server("file", ready={"file": "flag"}, log="none", limits={"nofile": 100}),
        actor("last", "-i", stop_timeout="1ms"),
        strategy="one_for_all", defaults={"restart_delay": "1ms"}), env=board.env)
    wait_actor(init, "last")
    at_boot = board.allocations
    for name in ("a", "b", "parent"):
        lives = journal(init).count("start last")
        crash(init, name)
        wait_entry(init, "start last", lives + 1)
    assert init.stop() == 137
    assert at_boot > 0 and board.allocations == at_boot


def test_a_wrapper_never_allocates(bonsai):
    board = Board.create(bonsai.dir)
    assert bonsai.run(["sh", "-c", "(true &); exit 3"], env=board.env).status == 3
    assert board.calls > 0 and (board.allocations == 0 or SANITIZED)


def test_a_failed_read_blocks_no_worker_and_loses_no_line(bonsai):
    board = Board.create(bonsai.dir)
    init = bonsai.start(tree(job("w", f"echo 0; {await_file('go')}; seq 200000", log="raw",
                                 ready="exit")), env=board.env)
    init.wait_stdout("0")
    board.fault = Armed(find_key(board, "read", "take"), 0, errno.EIO, 3)
    bonsai.write("go", "")
    assert init.wait() == 0 and board.fired > 3
    assert init.stdout.split() == [str(number) for number in range(200_001)]


@pytest.mark.skipif(SANITIZED, reason="the sanitizers report these themselves")
@pytest.mark.parametrize("how, name", [
    ("a bad pointer", "SIGSEGV"), ("a stack overflow", "SIGSEGV"), ("abort", "SIGABRT")])
@pytest.mark.parametrize("pid1", [True, False])
def test_a_crash_is_told_and_is_a_failure(bonsai, how, name, pid1):
    board = Board.create(bonsai.dir)
    init = bonsai.start(tree(actor("a")), env=board.env, pid1=pid1)
    wait_actor(init, "a")
    crash_on_next_signal(init, board, how)
    assert init.wait() == 128 + signal.Signals[name]
    assert f"bonsai: crashed with {name}" in init.stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizers report these themselves")
@pytest.mark.one_backend
def test_a_crash_ends_bonsai_though_nobody_reads_of_it(bonsai):
    board = Board.create(bonsai.dir)
    reading, writing = os.pipe()
    with open(reading), open(writing, "wb", buffering=0) as stderr:
        os.set_blocking(writing, False)
        wait_for(lambda: not stderr.write(bytes(4096)), "the pipe to fill")
        os.set_blocking(writing, True)
        init = bonsai.start(tree(actor("a")), env=board.env, stderr=stderr)
        wait_actor(init, "a")
        crash_on_next_signal(init, board, "abort")
        assert init.wait() == 128 + signal.SIGABRT


@pytest.mark.parametrize("hours", [-1, 1])
def test_timers_ignore_the_wall_clock(bonsai, hours):
    """Set back, the short timers would last an hour; set forward, the long ones would fire."""
    board = Board.create(bonsai.dir)
    init = bonsai.start(tree(
        actor("soon", restart_delay="300ms"), actor("late", restart_delay="30m"),
        actor("deaf", "-i", stop_timeout="300ms"),
        actor("patient", ready={"file": "never"}, command="actor patient", start_timeout="30m"),
        job("tick", "echo >>ticks", schedule="every 50ms"),
        job("rare", "touch rare", schedule="every 30m"),
        order="parallel"), env=board.env)
    patient = wait_actor(init, "patient")
    wait_actor(init, "deaf")
    crash(init, "late")
    began = time.monotonic()
    crash(init, "soon")
    board.wall_clock_shift = hours * 3600
    wait_entry(init, "start soon", 2)
    assert time.monotonic() - began >= 0.3
    init.wait_file("ticks", len(bonsai.lines("ticks")) + 2)
    assert patient.exists and not bonsai.exists("rare")
    began = time.monotonic()
    init.signal(signal.SIGTERM)
    wait_entry(init, "stop soon")
    board.wall_clock_shift = 2 * hours * 3600
    assert init.wait() == 137 and time.monotonic() - began >= 0.3
    assert sorted(journal(init)) == starts("deaf late patient soon soon") + stops("patient soon")
