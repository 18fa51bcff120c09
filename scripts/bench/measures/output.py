"""The log path: every worker writes 100-byte lines as fast as it can. Times are in ns a line."""

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator

from ..board import Job, Orders
from ..inits import BONSAI, need_descriptors
from ..sandbox import Sandbox
from ..trial import Command, Trial

BATCH = 40
WRITES = 25_000
SINGLE_WRITES = 200_000
PIPE_SIZE = 1 << 20
LOG_FILE = "output.log"


def _lines(trial: Trial, writes: int = WRITES, batch: int = BATCH) -> Orders:
    size = trial.tree.size
    return Orders(Job.LOG, size, max(1, writes // size) * batch, batch)


def _relay(trial: Trial) -> Command | None:
    if not trial.tree.is_relayed or trial.init not in BONSAI:
        return None
    need_descriptors(2 * trial.tree.size)
    return [trial.tool("relay"), trial.init.name, str(trial.tree.size), trial.tool("worker")]


@contextlib.contextmanager
def _writing_to_pipe(trial: Trial, orders: Orders) -> Iterator[Sandbox]:
    reader, writer = os.pipe()
    try:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        with Sandbox(trial, orders, _relay(trial), writer) as sandbox:
            sandbox.boot()
            sandbox.add_guest([trial.tool("drain"), str(orders.total)], source=reader)
            sandbox.wait_for("waiting", 2)
            time.sleep(trial.init.throttle / 4)  # for loggers to start
            yield sandbox
    finally:
        os.close(reader)
        os.close(writer)


def _time_lines(sandbox: Sandbox) -> float:
    board = sandbox.board
    sandbox.start_job()
    sandbox.wait_for("answered", 1)
    return (board["answered"] - board["go"]) / (board["actors"] * board["amount"])


def to_pipe(trial: Trial) -> float:
    with _writing_to_pipe(trial, _lines(trial)) as sandbox:
        return _time_lines(sandbox)


def line_by_line(trial: Trial) -> float:
    with _writing_to_pipe(trial, _lines(trial, SINGLE_WRITES, 1)) as sandbox:
        return _time_lines(sandbox)


def followed(trial: Trial) -> float:
    with _writing_to_pipe(trial, _lines(trial)) as sandbox:
        copy = trial.home / "followed"
        with copy.open("wb") as file:
            sandbox.add_guest([trial.program("bonsaictl"), "logs", "-f"], file.fileno())
        time.sleep(0.1)  # it prints nothing to show that it has connected
        took = _time_lines(sandbox)
        sandbox.wait_until(lambda: copy.stat().st_size)
        return took


def to_file(trial: Trial) -> float:
    orders, path = _lines(trial), trial.home / LOG_FILE
    with path.open("a+b") as file, Sandbox(trial, orders, output=file.fileno()) as sandbox:
        sandbox.boot()
        sandbox.start_job()
        sandbox.wait_until(lambda: b"\n" in os.pread(file.fileno(), 256, 0), 0.001)
        # Prefixes are padded, so all lines are as long as the first.
        length = os.pread(file.fileno(), 256, 0).index(b"\n") + 1
        sandbox.wait_until(lambda: path.stat().st_size >= orders.total * length, 0.001)
        return (time.monotonic_ns() - sandbox.board["go"]) / orders.total


def _calls_for(trial: Trial, orders: Orders) -> float:
    """For each 1,000 lines."""
    with _writing_to_pipe(trial, orders) as sandbox, sandbox.counting_calls() as tally:
        _time_lines(sandbox)
    return 1000 * tally.calls / orders.total


def calls_for_lines(trial: Trial) -> float:
    return _calls_for(trial, _lines(trial))


def calls_line_by_line(trial: Trial) -> float:
    return _calls_for(trial, _lines(trial, SINGLE_WRITES, 1))
