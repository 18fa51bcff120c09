"""Starting, stopping, restarting and reaping. Times are in ns."""

import statistics
import time

from .. import procfs
from ..board import Job, Orders
from ..inits import BONSAI
from ..sandbox import Sandbox, race
from ..trial import Trial

MOST_CRASHES = 40
ORPHANS = 10_000
# A big tree gets longer between crashes, so that a slow restart does not delay the next.
SPACING_FOR_EACH_WORKER = 5e-6


def wrap(trial: Trial) -> float:
    wrapper = ([trial.program("bonsai"), "--"] if trial.init in BONSAI
               else trial.init.prepare(trial)[:-1])
    bare, wrapped = race(trial, 50, [[trial.tool("nothing")], [*wrapper, trial.tool("nothing")]])
    return wrapped - bare


def boot(trial: Trial) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.launch()
        return sandbox.wait_for_births(trial.tree.size)[-1] - sandbox.board["launched"]


def stop(trial: Trial) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        return sandbox.stop()


def _crashes(trial: Trial, most: int) -> Orders:
    spacing = trial.init.crash_spacing + SPACING_FOR_EACH_WORKER * trial.tree.size
    return Orders(Job.CRASH, min(most, trial.tree.size), round(spacing * 1e9))


def _crash(sandbox: Sandbox, replacements: int) -> list[int]:
    """The times at which the replacements started."""
    board, size = sandbox.board, sandbox.trial.tree.size
    time.sleep(sandbox.trial.init.throttle)
    sandbox.start_job()
    # Asleep, the driver takes no CPU from the restarts.
    time.sleep((board["actors"] + 1) * board["amount"] / 1e9)
    return sandbox.wait_for_births(size + replacements)[size:]


def restart(trial: Trial) -> float:
    orders = _crashes(trial, MOST_CRASHES)
    with Sandbox(trial, orders) as sandbox:
        sandbox.boot()
        births = _crash(sandbox, orders.actors)
        return statistics.median(born - died for born, died in zip(births, sandbox.board.deaths()))


def restart_all(trial: Trial) -> float:
    with Sandbox(trial, _crashes(trial, 1)) as sandbox:
        sandbox.boot()
        return _crash(sandbox, trial.tree.size)[-1] - sandbox.board.deaths()[0]


def reap(trial: Trial) -> float:
    with Sandbox(trial, Orders(Job.ORPHANS, 1, ORPHANS)) as sandbox:
        sandbox.boot()
        before, children = procfs.cpu_ns(sandbox.pid), len(procfs.children(sandbox.pid))
        sandbox.start_job()
        sandbox.wait_for("finished", 1)
        sandbox.wait_until(lambda: len(procfs.children(sandbox.pid)) <= children)
        return (procfs.cpu_ns(sandbox.pid) - before) / ORPHANS


def calls_to_boot(trial: Trial) -> float:
    with Sandbox(trial) as sandbox, sandbox.counting_calls() as tally:
        sandbox.boot()
    return tally.calls


def calls_to_stop(trial: Trial) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        with sandbox.counting_calls() as tally:
            sandbox.stop()
    return tally.calls


def calls_to_restart(trial: Trial) -> float:
    orders = _crashes(trial, MOST_CRASHES)
    with Sandbox(trial, orders) as sandbox:
        sandbox.boot()
        with sandbox.counting_calls() as tally:
            _crash(sandbox, orders.actors)
    return tally.calls / orders.actors
