"""Keeps bonsai under every kind of load at once, as PID 1: see `make soak`."""

import argparse
import contextlib
import ctypes
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import time

from conftest import copy_programs, has_io_uring, make_folder
from harness import BUILD, DEADLINE, Bonsai
from processes import read_proc

FULL = {"restart_quota": 100_000, "orphan_quota": 1_000_000, "byte_quota": 10_000_000_000}
FULL_REUSES, FULL_STOPS = 2_000, 30
STAGES = 10
ENDLESS = 2**63
# Queues and the buffers for half a line are touched only when a reader or a writer is slow.
MEMORY_SLACK_KB = 512
LONGEST_STOP_MS = 100


class Tally(ctypes.Structure):
    """As in tally.h."""
    _fields_ = [(name, ctypes.c_uint64 * 4 if name.startswith("lines") else ctypes.c_uint64)
                for name in """restart_quota orphan_quota byte_quota restarts orphans bytes signals
                    lines_written lines_read stop_wanted stop_delay pings slowest_ping
                    victim victim_seen reuses strangers_signalled""".split()]


def part(name, role, **keys):
    return {"name": name, "command": [BUILD / "soak" / "load", role], **keys}


def tree_of(*parts):
    return {"defaults": {"restart_delay": 0}, "children": [
        {"name": "load", "order": "parallel", "intensity": "unlimited", "children": parts},
        part("watch", "watch", forward_signals=["WINCH"])]}


EVERYTHING = tree_of(part("w0", "writer"), part("w1", "writer"), part("w2", "crasher"),
                     part("w3", "crasher"), part("parent", "parent"), part("flood", "flood"))
REUSE = tree_of(part("victim", "victim"), part("thief", "thief"))


class Soak:
    """One bonsai, its load and its reader."""

    def __init__(self, bonsai, tree, **options):
        with bonsai.write("tally", bytes(ctypes.sizeof(Tally))).open("r+b") as file:
            self.tally = Tally.from_buffer(mmap.mmap(file.fileno(), 0))
        reading, writing = os.pipe()
        self.reader = subprocess.Popen([BUILD / "soak" / "reader"], stdin=reading, cwd=bonsai.dir)
        self.init = bonsai.start(tree, stdout=writing, stderr=subprocess.DEVNULL, **options)
        os.close(reading)
        os.close(writing)

    def wait_for(self, condition, what):
        self.init.wait_for(lambda: condition() or self.reader.poll() is not None, what)
        assert self.reader.poll() is None, "the reader has found a fault"

    def children(self):
        return read_proc(self.init.pid, f"task/{self.init.pid}/children").split()

    def work_until(self, share):
        tally = self.tally
        for name, amount in FULL.items():
            setattr(tally, name, int(amount * share))
        # In steps, so that no wait is long even on a slow machine.
        for step in range(1, 101):
            self.wait_for(lambda: 100 * tally.restarts >= step * tally.restart_quota
                          and 100 * tally.orphans >= step * tally.orphan_quota
                          and 100 * tally.bytes >= step * tally.byte_quota, "the load to get on")

    def use_at_rest(self):
        """Its descriptors and anonymous memory, once its only children are the seven workers."""
        def measure():
            pids = self.children()
            if len(pids) == 7 and all(read_proc(pid, "comm") == "load\n" for pid in pids):
                held = self.init.process.descriptors.values()
                seen.append((len(held), int(self.init.process.status["RssAnon"].split()[0])))
            return len(seen) == 3
        seen = []
        self.wait_for(measure, "every zombie to be reaped")
        return min(seen)

    def stop_under_load(self):
        """Returns the milliseconds that TERM took to reach the first worker."""
        tally = self.tally
        restarts = tally.restarts
        tally.restart_quota = tally.orphan_quota = tally.byte_quota = ENDLESS
        self.wait_for(lambda: tally.restarts > restarts + 50 and tally.pings, "more load")
        return self.stop()

    def stop(self):
        self.tally.stop_wanted = 1
        status = self.init.wait()
        assert self.reader.wait(DEADLINE) == 0, "the reader has found a fault"
        assert status == 0, f"bonsai ended with {status}"
        assert list(self.tally.lines_read) == list(self.tally.lines_written), "lines are lost"
        return self.tally.stop_delay / 1e6


@contextlib.contextmanager
def soaking(programs, backend, tree, **options):
    bonsai = Bonsai(make_folder(0o777), programs, backend)
    try:
        yield Soak(bonsai, tree, **options)
    finally:
        bonsai.close()


def endure(programs, backend, share):
    """Returns the longest that a signal took to pass through bonsai."""
    began = time.monotonic()
    with soaking(programs, backend, EVERYTHING) as soak:
        uses = []
        for stage in range(1, STAGES + 1):
            soak.work_until(share * stage / STAGES)
            uses.append(soak.use_at_rest())
        delay, tally = soak.stop_under_load(), soak.tally
    descriptors, memory = zip(*uses)
    print(f"{backend}: {tally.restarts:,} restarts, {tally.orphans:,} orphans, "
          f"{tally.bytes / 1e9:.1f} GB in {sum(tally.lines_read):,} lines and {tally.signals:,} "
          f"signals in {time.monotonic() - began:.0f}s\n"
          f"  descriptors {descriptors}\n  memory in kB {memory}\n"
          f"  the slowest of {tally.pings:,} forwarded signals {tally.slowest_ping / 1e6:.1f} ms; "
          f"the TERM {delay:.1f} ms", flush=True)
    assert max(descriptors) == descriptors[0], "descriptors leak"
    assert max(memory) - memory[0] <= MEMORY_SLACK_KB, "memory leaks"
    return max(delay, tally.slowest_ping / 1e6)


def time_stops(programs, backend, share):
    delays = []
    for _ in range(max(int(FULL_STOPS * share), 1)):
        with soaking(programs, backend, EVERYTHING) as soak:
            delays.append(soak.stop_under_load())
    print(f"  {len(delays)} more TERMs under load: median {statistics.median(delays):.1f} ms, "
          f"slowest {max(delays):.1f} ms", flush=True)
    return max(delays)


def reuse_pids(programs, backend, share):
    for how, setup in (("with /proc", None), ("without", "mount -t tmpfs none /proc")):
        with soaking(programs, backend, REUSE, setup=setup) as soak:
            tally = soak.tally
            for count in range(0, int(FULL_REUSES * share) + 1, 50):
                soak.wait_for(lambda: tally.reuses >= count, "pids to be reused")
            soak.stop()
        print(f"  {tally.reuses:,} pids reused at once, {how}: "
              f"{tally.strangers_signalled} strangers signalled", flush=True)
        assert not tally.strangers_signalled


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--percent", type=float, default=100, help="of the full load")
    parser.add_argument("--backend", choices=["io_uring", "epoll"], help="only this one")
    parser.add_argument("--timed", action="store_true",
                        help=f"fail if a signal takes over {LONGEST_STOP_MS} ms: for idle machines")
    options = parser.parse_args()
    usable = ["io_uring", "epoll"] if has_io_uring() else ["epoll"]
    programs = copy_programs()
    try:
        for backend in [options.backend] if options.backend else usable:
            settings = (programs, backend, options.percent / 100)
            slowest = max(endure(*settings), time_stops(*settings))
            reuse_pids(*settings)
            assert not options.timed or slowest <= LONGEST_STOP_MS, "a signal took too long"
    finally:
        shutil.rmtree(programs)


if __name__ == "__main__":
    sys.exit(main())
