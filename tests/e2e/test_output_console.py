"""Whatever stdout is and whoever reads it, bonsai neither stalls nor dies."""

import errno
import fcntl
import os
import re
import signal
import socket
import time

import pytest

from actors import await_file
from control import nodes, pids, reachable, sleeper, wait_state
from harness import DEADLINE, NO_PROC, SANITIZED, wait_for
from outputs import channel, counting, dropped, job, lines_of, tree, wait_full
from processes import read_proc
from streams import Capture

BLIND = {"setup": NO_PROC}
OLD_KERNEL = {**BLIND, "deny": {"pwritev2": errno.EOPNOTSUPP}}
DESTINATIONS = {
    "pipe": ("pipe", {}),
    "fifo": ("fifo", {}),
    "socket": ("socket", {}),
    "pty": ("pty", {}),
    "pipe without proc": ("pipe", BLIND),
    "pipe without proc or nowait": ("pipe", OLD_KERNEL),
    "pty without proc": ("pty", BLIND),
    "someone else's pipe": ("pipe", {"uid": 54321}),
}


@pytest.fixture
def unread(bonsai):
    """Starts a tree whose stdout nobody reads until `init.read()` is called."""
    opened = []

    def start(what, *arguments, kind="pipe", both=False, **options):
        reading, writing = channel(kind, bonsai.dir)
        opened.extend([reading, writing])
        init = bonsai.start(what, *arguments, stdout=writing, stderr=writing if both else None,
                            **options)
        init.reading, init.writing = reading, writing
        init.read = lambda: setattr(init, "out", Capture(os.dup(reading)))
        return init

    yield start
    for descriptor in opened:
        os.close(descriptor)


@pytest.mark.parametrize("destination", [
    pytest.param(name, marks=[pytest.mark.root] if "uid" in options else [])
    for name, (_, options) in DESTINATIONS.items()])
def test_an_unread_stdout_holds_up_only_its_writers_and_loses_nothing(bonsai, unread, destination):
    kind, options = DESTINATIONS[destination]
    idle = job("idle", "echo life >>lives; exec sleep 1000", restart="permanent")
    init = unread(tree(job("a", "seq 150000; touch done"), job("b", "seq 150000 >&2"), idle),
                  kind=kind, both=True, env={"NO_COLOR": "1"}, **options)
    if kind == "pty":  # which can still poll as writable when it has turned a writer away
        wait_for(lambda: [seq.state for seq in init.processes("seq")] == ["S", "S"])
    else:
        wait_full(init.writing)
    init.wait_process("sleep 1000").signal(signal.SIGKILL)
    init.wait_file("lives", 2)
    assert not bonsai.exists("done")
    assert not fcntl.fcntl(init.writing, fcntl.F_GETFL) & os.O_NONBLOCK
    init.read()
    init.wait_stdout("| 150000\n", 2)
    assert init.stop() == 0
    assert lines_of("a", init.stdout) == lines_of("b", init.stdout) == counting(150_000)
    assert all(re.fullmatch(r"[ab]    \| \d+|bonsai: [^|]*", line)
               for line in init.stdout.splitlines())


def test_control_and_the_exit_do_not_wait_for_a_reader_that_never_comes(unread):
    init = reachable(unread(tree({"name": "flood", "command": "yes"})))
    wait_full(init.writing)
    before = pids(init)
    init.ctl("restart", "flood", check=True)
    assert pids(init) != before
    assert init.stop() == 0
    assert "stdout has taken nothing for 5s" in init.stderr


def test_the_exit_waits_for_a_late_reader(unread):
    init = unread(tree(job("w", "seq 12000; printf bye")))
    wait_full(init.writing)
    wait_for(lambda: not init.processes(), "the worker to end")
    init.read()
    assert init.wait() == 0
    assert lines_of("w", init.stdout) == counting(12_000) + ["bye"]


def test_a_flood_starves_neither_other_workers_nor_messages(unread):
    floods = [{"name": f"f{n}", "command": ["yes", "x" * 200], "log": {"on_full": on_full}}
              for n, on_full in enumerate(["wait", "wait", "drop"])]
    late = job("q", f"{await_file('go')}; echo here; exit 7")
    init = reachable(unread(tree(*floods, late), both=True))
    init.wait_for(lambda: dropped(init, "f2"), "the queue to fill up")
    init.bonsai.write("go", "")
    wait_state(init, "q", "failed")
    seen = b""
    while len(seen) < 2_000_000:
        seen += os.read(init.reading, 65536)
    assert re.search(rb"\nq  \| here\nbonsai: q", seen)
    for prefix in b"\nf0 | x", b"\nf1 | x":
        deadline = time.monotonic() + DEADLINE
        while prefix not in os.read(init.reading, 65536):
            assert time.monotonic() < deadline


def test_on_full_drop_drops_whole_lines_and_counts_them(unread):
    lossy = job("w", "seq 500000; touch done; exec sleep 1000", log={"on_full": "drop"})
    init = reachable(unread(tree(lossy)))
    init.wait_file("done")
    init.ctl("stop", "w", check=True)
    lost = dropped(init, "w")
    init.read()
    assert init.stop() == 0
    arrived = lines_of("w", init.stdout)
    numbers = list(map(int, arrived))
    assert numbers == sorted(set(numbers)) and len(arrived) == init.stdout.count("\n")
    assert 0 < lost == len("\n".join(counting(500_000))) - len("\n".join(arrived))
    assert init.stderr.count("dropping lines") == 1


@pytest.mark.parametrize("pid1", [True, False])
@pytest.mark.parametrize("kind", ["pipe", "socket", "pty", "/dev/full", "too large"])
def test_output_that_cannot_be_written_is_dropped_counted_and_reported_once(bonsai, kind, pid1):
    through = ["prlimit", "--fsize=1000"] if kind == "too large" else []
    if kind in ("/dev/full", "too large"):
        writing = os.open(bonsai.dir / kind, os.O_WRONLY | os.O_CREAT)
    else:
        reading, writing = channel(kind, bonsai.dir)
        os.close(reading)
    worker = job("w", "seq 200000 && touch done; exec sleep 1000",
                 forward_signals=["PIPE", "XFSZ"])
    init = bonsai.start(tree(worker), stdout=writing, pid1=pid1, through=through)
    os.close(writing)
    init.wait_file("done")
    init.wait_for(lambda: dropped(init, "w") > 1_000_000)
    assert nodes(init)["w"]["state"] == "running"
    assert init.stop() == 0
    assert init.stderr.count("cannot write to stdout") == 1


def test_a_reader_that_leaves_releases_the_waiting_workers(bonsai):
    reading, writing = os.pipe()
    init = bonsai.start(tree(job("w", "seq 200000")), stdout=writing)
    wait_full(writing)
    os.close(reading)
    os.close(writing)
    assert init.wait() == 0


@pytest.mark.parametrize("redirection", [">&- 2>&-", ">/dev/null", "1</dev/null", "2>/dev/full"])
def test_useless_descriptors_harm_no_worker(bonsai, redirection):
    init = bonsai.run(tree(job("w", "seq 100000 && seq 100000 >&2 && exit 9")),
                      through=["sh", "-c", f'exec "$@" {redirection}', "sh"])
    assert init.status == 9


def test_a_datagram_socket_gets_whole_lines(bonsai):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours:
        with theirs:
            init = bonsai.start(tree(job("w", "seq 100000")), stdout=theirs)
        packets = []
        while not packets or not packets[-1].endswith(b"| 100000\n"):
            packets.append(ours.recv(1 << 20))
            assert packets[-1].endswith(b"\n")
    assert init.wait() == 0
    assert lines_of("w", b"".join(packets).decode()) == counting(100_000)


@pytest.mark.parametrize("file", [{}, {"file": "/dev/stdout"}, {"file": "out"}])
def test_a_file_as_stdout_is_never_sought_or_rotated(bonsai, file):
    with open(bonsai.dir / "out", "wb", buffering=0) as out:
        out.write(b"before\n")
        bonsai.run(tree(job("w", "seq 5000", log={"format": "raw", "max_size": "1K", **file})),
                   stdout=out)
        out.write(b"after\n")
    assert bonsai.lines("out") == ["before", *counting(5000), "after"]
    assert not bonsai.exists("out.1")


@pytest.mark.parametrize("sharer", ["inherit", "command"])
def test_lines_stay_whole_beside_a_process_that_writes_directly(unread, sharer):
    script = "until [ -e done ]; do echo direct; done"
    children = [job("w", "seq 100000; touch done")]
    children += [job("i", script, log="inherit")] if sharer == "inherit" else []
    init = unread(tree(*children), *(["--", "sh", "-c", script] if sharer == "command" else []))
    wait_full(init.writing)
    init.read()
    assert init.wait() == 0
    assert lines_of("w", init.stdout) == counting(100_000)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers keep freed memory")
def test_memory_is_flat_whatever_is_written(bonsai):
    script = "head -c 5M /dev/zero; yes '' | head -c 5M; seq 1000000; touch done"
    with open(os.devnull, "w") as null:
        init = bonsai.start(tree(job("w", script, log="json"), sleeper("idle")), stdout=null)
    init.wait_file("done")
    assert int(init.process.status["RssAnon"].split()[0]) < 2048


def wakeups(init):
    return read_proc(init.pid, "schedstat"), init.process.status["voluntary_ctxt_switches"]


@pytest.mark.parametrize("script", ["exec >&- 2>&- sleep 1000", "yes & exec sleep 1000"])
def test_a_closed_or_a_blocked_output_costs_no_cpu(unread, script):
    init = unread(tree(job("w", script)))
    init.wait_process("sleep 1000")
    samples = []
    init.wait_for(lambda: samples.append(wakeups(init)) or (
        samples[-15:] == samples[-1:] * 15 and init.process.state == "S"), "bonsai to sleep")


def test_restarts_leak_no_descriptor(bonsai):
    init = reachable(bonsai.start(tree(job("w", "echo up; exec sleep 1000"))))

    def pipes():
        return {kind for kind in init.process.descriptors.values() if kind.startswith("pipe")}

    init.wait_stdout("up")
    before = pipes()
    for life in range(2, 7):
        init.ctl("restart", "w", check=True)
        init.wait_stdout("up", life)
    assert pipes() == before


@pytest.mark.root
def test_a_worker_with_another_user_can_open_dev_stdout(bonsai):
    init = bonsai.run(tree(job("w", "echo x >/dev/stdout; echo y >/dev/stderr", user="1234")))
    assert (lines_of("w", init.stdout), lines_of("w", init.stderr)) == (["x"], ["y"])
