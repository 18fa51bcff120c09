"""What an init and its helpers take while nothing happens."""

import time

from .. import procfs
from ..sandbox import Sandbox
from ..trial import Trial

IDLE_SECONDS = 6


def _kilobytes(trial: Trial, field: str) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        time.sleep(0.2)  # for helpers, such as loggers, that start after their workers
        return procfs.total(sandbox.own_processes(), "smaps_rollup", field)


def memory(trial: Trial) -> float:
    return _kilobytes(trial, "Pss")


def heap(trial: Trial) -> float:
    return _kilobytes(trial, "Pss_Anon")


def idle(trial: Trial) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        time.sleep(0.2 + 2 * trial.init.throttle)
        pids = sandbox.own_processes()
        before = procfs.total(pids, "status", "voluntary_ctxt_switches")
        time.sleep(IDLE_SECONDS)
        return procfs.total(pids, "status", "voluntary_ctxt_switches") - before
