"""The contestants, each at its best settings, and how each is told to run a tree."""

import resource
import textwrap
from collections.abc import Callable
from pathlib import Path

from .trial import Command, Init, NoFigure, Trial, installed

SPARE_DESCRIPTORS = 64
READY_DESCRIPTOR = "3"


def need_descriptors(count: int) -> int:
    count += SPARE_DESCRIPTORS
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if count > limit:
        raise NoFigure(f"needs {count:,} open files, and the hard limit is {limit:,}")
    return count


def worker_names(trial: Trial) -> list[str]:
    return [f"s{index}" for index in range(trial.tree.size)]


def bonsai_yaml(trial: Trial) -> str:
    """A chain of `depth` supervisors, with the workers dealt out from the deepest up."""
    tree = trial.tree
    keys = ", ".join(filter(None, [f"command: [{trial.tool('worker')}]", f"log: {tree.log}",
                                   tree.worker_keys]))
    workers = ([f"- {{name: s, replicas: {tree.size}, {keys}}}\n"] if tree.replicated else
               [f"- {{name: {name}, {keys}}}\n" for name in worker_names(trial)])
    text = ""
    for level in range(tree.depth):
        nested = text and f"- name: level{level}\n{textwrap.indent(text, '  ')}"
        text = (f"intensity: unlimited\norder: {tree.order}\nstrategy: {tree.strategy}\n"
                f"children:\n{nested}{''.join(workers[level::tree.depth])}")
    # Else a slow sequential stop would be hurried, and look quicker than it is.
    return "grace_period: unlimited\n" + text


def bonsai_running(trial: Trial, text: str) -> Command:
    return [trial.program("bonsai"), "-f", trial.write("bonsai.yaml", text)]


def _bonsai(trial: Trial) -> Command:
    need_descriptors(4 * trial.tree.size * trial.tree.is_captured)
    return bonsai_running(trial, bonsai_yaml(trial))


def _floor(trial: Trial) -> Command:
    return [trial.tool("floor"), trial.tree.order, str(trial.tree.size), trial.tool("worker")]


def _service_folders(trial: Trial) -> str:
    for name in worker_names(trial):
        (trial.home / "services" / name).mkdir(parents=True)
        (trial.home / "services" / name / "run").symlink_to(trial.tool("worker"))
    return str(trial.home / "services")


def _s6(trial: Trial) -> Command:
    folder = _service_folders(trial)
    for name in worker_names(trial):
        # It restarts a service at once only if that has said that it is ready.
        trial.write(f"services/{name}/notification-fd", f"{READY_DESCRIPTOR}\n")
        if trial.tree.is_captured:
            logger = f"#!/bin/sh\nexec s6-log -b 'p{name} |' 1\n"
            Path(trial.write(f"services/{name}/log/run", logger)).chmod(0o755)
    return [installed("s6-svscan"), "-c", str(2 * trial.tree.size + 2), folder]


def supervisord_conf(trial: Trial, commands: dict[str, str]) -> str:
    # Before each exec it closes every descriptor below minfds, so that is as low as will do.
    minfds = need_descriptors(3 * len(commands)) if trial.init is SUPERVISORD else 1024
    output = "/dev/stdout" if trial.tree.is_captured else "NONE"
    return trial.write("supervisord.conf", textwrap.dedent(f"""\
        [supervisord]
        nodaemon=true
        silent=true
        user=root
        logfile=/dev/null
        logfile_maxbytes=0
        pidfile={trial.home}/pid
        minfds={minfds}
        [unix_http_server]
        file={trial.home}/control
        [rpcinterface:supervisor]
        supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
        [supervisorctl]
        serverurl=unix://{trial.home}/control
        """) + "".join(
            f"[program:{name}]\ncommand={command}\nautorestart=true\nstartsecs=0\n"
            f"redirect_stderr=true\nstdout_logfile={output}\nstdout_logfile_maxbytes=0\n"
            for name, command in commands.items()))


def supervisord_running(trial: Trial, commands: dict[str, str]) -> Command:
    return [installed("supervisord"), "-c", supervisord_conf(trial, commands)]


def worker_commands(trial: Trial) -> dict[str, str]:
    return dict.fromkeys(worker_names(trial), trial.tool("worker"))


def _wrapper(program: str, *flags: str) -> Callable[[Trial], Command]:
    return lambda trial: [installed(program), *flags, "--", trial.tool("worker")]


FLOOR = Init("floor", _floor)
BONSAI = tuple(Init(backend, _bonsai, {"BONSAI_BACKEND": backend})
               for backend in ("io_uring", "epoll"))
S6 = Init("s6", _s6, {"BENCH_READY_FD": READY_DESCRIPTOR}, most_workers=1000, throttle=1.2)
RUNIT = Init("runit", lambda trial: [installed("runsvdir"), _service_folders(trial)],
             most_workers=1000, throttle=1.2)
SUPERVISORD = Init("supervisord", lambda trial: supervisord_running(trial, worker_commands(trial)),
                   most_workers=1000, most_workers_when_short=40, throttle=1.2, crash_spacing=0.05)
TINI = Init("tini-static", _wrapper("tini-static", "-s"), most_workers=1)
WRAPPERS = (TINI, Init("dumb-init", _wrapper("dumb-init"), most_workers=1),
            Init("catatonit", _wrapper("catatonit"), most_workers=1))
# It is no init, so it runs its tasks under the floor.
XARGS = Init("xargs", _floor)
EVERY_INIT = (FLOOR, *BONSAI, S6, RUNIT, SUPERVISORD, *WRAPPERS, XARGS)
