"""Runs an init as PID 1 of namespaces of its own, and watches it from outside."""

import contextlib
import os
import select
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from . import procfs
from .board import Board, Gate, Orders
from .trial import Command, NoFigure, Trial, installed

UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc", "--net", "--kill-child"]
DEADLINE = 30
POLL_INTERVAL = 0.005


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def race(trial: Trial, laps: int, commands: list[Command],
         prefix: Command | None = None) -> list[float]:
    """Each command's median time in ns. They run in new namespaces, or those `prefix` enters."""
    words = [word for command in commands for word in (",", *command)][1:]
    try:
        done = subprocess.run([*(prefix or UNSHARE), trial.tool("race"), str(laps), *words],
                              env=trial.environment, cwd=trial.home, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=DEADLINE, check=False)
    except subprocess.TimeoutExpired:
        raise NoFigure(f"took over {DEADLINE} s") from None
    if done.returncode:
        raise NoFigure(done.stderr.partition("\n")[0].replace(f"{trial.home}/", ""))
    times = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
    return [statistics.median(column) for column in zip(*times)]


@dataclass
class Tally:
    calls: int = 0


class Sandbox:
    """An init that waits for `launch`. Leaving the `with` block ends all that is in it."""

    def __init__(self, trial: Trial, orders: Orders = Orders(), command: Command | None = None,
                 output: int = subprocess.DEVNULL) -> None:
        self.trial = trial
        command = command or trial.init.prepare(trial)
        self.board = Board(trial.home / "board", orders, trial.tree.size, trial.tree.company)
        self._launch_gate = Gate(trial.home / "launch-gate")
        self._job_gate = Gate(trial.home / "job-gate")
        self._environment = {**trial.environment, "BENCH_BOARD": str(self.board.path),
                             "BENCH_LAUNCH_GATE": str(self._launch_gate.path),
                             "BENCH_JOB_GATE": str(self._job_gate.path)}
        self._guests: list[subprocess.Popen[bytes]] = []
        self.outer = self._start([*UNSHARE, trial.tool("launch"), *command], output)

    def _start(self, command: Command, output: int,
               source: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        with (self.trial.home / "errors").open("ab") as errors:
            return subprocess.Popen(command, env=self._environment, cwd=self.trial.home,
                                    stdin=source, stdout=output, stderr=errors)

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        # unshare outlives its child's whole namespace, so the next trial finds the machine idle.
        with contextlib.suppress(OSError, IndexError):
            os.kill(procfs.children(self.outer.pid)[0], signal.SIGKILL)
        self._launch_gate.open()
        self._job_gate.open()
        try:
            self.outer.wait(DEADLINE)
        finally:
            for process in (self.outer, *self._guests):
                with process:
                    process.kill()

    @cached_property
    def pid(self) -> int:
        self.wait_for("waiting", 1)
        return procfs.children(self.outer.pid)[0]

    def wait_until(self, condition: Callable[[], object], interval: float = POLL_INTERVAL) -> None:
        deadline = time.monotonic() + DEADLINE
        while not condition():
            if self.outer.poll() is not None:
                raise NoFigure(f"ended: {last_line((self.trial.home / 'errors').read_text())}")
            if time.monotonic() > deadline:
                raise NoFigure(f"took over {DEADLINE} s")
            time.sleep(interval)

    def wait_for(self, field: str, value: int) -> None:
        self.wait_until(lambda: self.board[field] >= value)

    def wait_for_births(self, count: int) -> list[int]:
        """The times of the workers' starts, in order. Each is counted before it is stamped."""
        self.wait_for("started", count)
        self.wait_until(lambda: all(self.board.births()))
        return self.board.births()

    def launch(self) -> None:
        self.wait_for("waiting", 1)
        self._launch_gate.open()

    def boot(self) -> None:
        """Returns once every worker runs and the init has gone quiet."""
        self.launch()
        self.wait_for_births(self.trial.tree.size)
        patience = time.monotonic() + 1
        used = -1
        while used != (used := procfs.cpu_ns(self.pid)) and time.monotonic() < patience:
            time.sleep(2 * POLL_INTERVAL)

    def start_job(self) -> None:
        self.board["go"] = time.monotonic_ns()
        self._job_gate.open()

    def stop(self) -> int:
        """The ns from TERM to the init's exit."""
        with os.fdopen(os.pidfd_open(self.pid), "rb", 0) as init:
            began = time.monotonic_ns()
            signal.pidfd_send_signal(init.fileno(), signal.SIGTERM)
            if not select.select([init], [], [], DEADLINE)[0]:
                raise NoFigure(f"took over {DEADLINE} s")
            took = time.monotonic_ns() - began
        if self.board["terminated"] < self.trial.tree.size:
            raise NoFigure("exits before its workers have stopped")
        return took

    def _entering(self) -> Command:
        return ["nsenter", "--target", str(self.pid), "--pid", "--mount", "--net", "--wd"]

    def race(self, laps: int, *commands: Command) -> list[float]:
        return race(self.trial, laps, list(commands), self._entering())

    def add_guest(self, command: Command, output: int = subprocess.DEVNULL,
                  source: int = subprocess.DEVNULL) -> None:
        self._guests.append(self._start([*self._entering(), *command], output, source))

    def own_processes(self) -> list[int]:
        """The init and its helpers: everything but the workers."""
        return procfs.family(self.pid, self.trial.tool("worker"))

    @contextlib.contextmanager
    def counting_calls(self) -> Iterator[Tally]:
        """Counts the system calls of the init itself, not those of a child before its exec."""
        tally, summary = Tally(), self.trial.home / "calls"
        with subprocess.Popen([installed("strace"), "-qq", "--summary-only", "--summary-columns",
                               "calls", "-o", summary, "-p", str(self.pid)]) as strace:
            try:
                self.wait_until(lambda: procfs.total([self.pid], "status", "TracerPid"))
                yield tally
            finally:
                strace.send_signal(signal.SIGINT)
        if not summary.stat().st_size:
            raise NoFigure("strace counted nothing")
        tally.calls = int(last_line(summary.read_text()).split()[0])
