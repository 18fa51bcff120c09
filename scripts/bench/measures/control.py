"""Whole commands, from exec to exit: reading a file, and the control clients. Times are in ns."""

import statistics
from dataclasses import replace

from .. import inits
from ..sandbox import Sandbox, race
from ..trial import Command, Trial, installed

TASKS = 1000


def _laps(trial: Trial) -> int:
    return 1 if trial.init is inits.SUPERVISORD else 5 if trial.tree.size > 1000 else 15


def _check(trial: Trial, path: str) -> float:
    return race(trial, _laps(trial), [[trial.program("bonsai"), "-f", path, "--check"]])[0]


def read_yaml(trial: Trial) -> float:
    return _check(trial, trial.write("bonsai.yaml", inits.bonsai_yaml(trial)))


def read_supervisord(trial: Trial) -> float:
    return _check(trial, inits.supervisord_conf(trial, inits.worker_commands(trial)))


def read_procfile(trial: Trial) -> float:
    entries = (f"{name}: {command}\n" for name, command in inits.worker_commands(trial).items())
    return _check(trial, trial.write("Procfile", "".join(entries)))


def _bonsaictl(trial: Trial, *words: str) -> Command:
    return [trial.program("bonsaictl"), *words]


def _time_first(trial: Trial, *commands: Command) -> float:
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        return sandbox.race(_laps(trial), *commands)[0]


def status(trial: Trial) -> float:
    if trial.init is inits.RUNIT:
        client = [installed("sv"), "status",
                  *(f"./services/{name}" for name in inits.worker_names(trial))]
    elif trial.init is inits.SUPERVISORD:
        client = [installed("supervisorctl"), "-c", "supervisord.conf", "status"]
    else:
        client = _bonsaictl(trial, "status")
    return _time_first(trial, client)


def status_of_one(trial: Trial) -> float:
    return _time_first(trial, _bonsaictl(trial, "status", inits.worker_names(trial)[-1]))


def health(trial: Trial) -> float:
    return _time_first(trial, _bonsaictl(trial, "health"))


def scale(trial: Trial) -> float:
    size = trial.tree.size
    return _time_first(trial, *(_bonsaictl(trial, "scale", "s", str(n)) for n in (size + 1, size)))


def reload(trial: Trial) -> float:
    original, times = inits.bonsai_yaml(trial), []
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        for lap in range(1, 6):
            trial.write("bonsai.yaml", original.replace("s0,", f"s0, env: {{LAP: {lap}}},", 1))
            times += sandbox.race(1, _bonsaictl(trial, "reload"))
            sandbox.wait_for("started", trial.tree.size + lap)
    return statistics.median(times)


def map_tasks(trial: Trial) -> float:
    """For each task."""
    pool = (f"{installed('xargs')} -P 2 -n 1" if trial.init is inits.XARGS
            else " ".join(_bonsaictl(trial, "map", "-j", "2", "--")))
    items = trial.write("items", "".join(f"{item}\n" for item in range(TASKS)))
    if trial.init is inits.XARGS:  # the size of the tree is nothing to it
        trial = replace(trial, tree=replace(trial.tree, size=1))
    with Sandbox(trial) as sandbox:
        sandbox.boot()
        command = [installed("sh"), "-c", f"exec {pool} {trial.tool('nothing')} <{items}"]
        return sandbox.race(1, command)[0] / TASKS
