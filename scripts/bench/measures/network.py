"""Health probes and a web stack, on the loopback of the trial's own network namespace."""

import contextlib
import json
import shlex
from collections.abc import Iterator
from dataclasses import replace

from .. import inits, procfs
from ..sandbox import Sandbox
from ..trial import Command, Trial, installed

PORT = "8080"
PROBES_A_SECOND = 1000
APPLICATION = """\
import socket


def app(environ, respond):
    with socket.create_connection(("127.0.0.1", 6379)) as redis:
        redis.sendall(b"PING\\r\\n")
        answer = redis.recv(64)
    respond("200 OK", [])
    return [answer]
"""
NGINX = f"""\
daemon off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    server {{
        listen 127.0.0.1:{PORT};
        location / {{ proxy_pass http://127.0.0.1:8000; }}
    }}
}}
"""


@contextlib.contextmanager
def _probing(trial: Trial) -> Iterator[Sandbox]:
    interval = 1000 * trial.tree.size // PROBES_A_SECOND
    health = (f"health: {{http: 'http://127.0.0.1:{PORT}/', interval: {interval}ms,"
              " failures: 1000}")
    with Sandbox(replace(trial, tree=replace(trial.tree, worker_keys=health))) as sandbox:
        sandbox.boot()
        sandbox.add_guest([trial.tool("http"), "serve", PORT])
        yield sandbox


def _serve_probes(sandbox: Sandbox) -> int:
    """Waits for a second's probes, and for one of every worker. Returns how many there were."""
    before = sandbox.board["served"]
    sandbox.wait_for("served", before + max(PROBES_A_SECOND, sandbox.trial.tree.size))
    return sandbox.board["served"] - before


def probes(trial: Trial) -> float:
    """The init's CPU for each, in ns."""
    with _probing(trial) as sandbox:
        before = procfs.cpu_ns(sandbox.pid)
        count = _serve_probes(sandbox)
        return (procfs.cpu_ns(sandbox.pid) - before) / count


def calls_to_probe(trial: Trial) -> float:
    with _probing(trial) as sandbox, sandbox.counting_calls() as tally:
        count = _serve_probes(sandbox)
    return tally.calls / count


def _stack(trial: Trial) -> Command:
    trial.write("application.py", APPLICATION)
    programs = {
        "redis": [installed("redis-server"), "--bind", "127.0.0.1"],
        "gunicorn": [installed("gunicorn"), "--bind", "127.0.0.1:8000", "application:app"],
        "nginx": [installed("nginx"), "-p", str(trial.home), "-e", "stderr",
                  "-c", trial.write("nginx.conf", NGINX)],
    }
    lines = {name: shlex.join(command) for name, command in programs.items()}
    if trial.init is inits.FLOOR:
        return [installed("sh"), "-c", " & ".join([*lines.values(), "wait"])]
    if trial.init is inits.SUPERVISORD:
        return inits.supervisord_running(trial, lines)
    children = [{"name": name, "command": command} for name, command in programs.items()]
    return inits.bonsai_running(trial, json.dumps({"order": "parallel", "children": children}))


def web_stack(trial: Trial) -> float:
    with Sandbox(trial, command=_stack(trial)) as sandbox:
        sandbox.add_guest([trial.tool("http"), "await", PORT])
        sandbox.wait_for("waiting", 2)
        sandbox.launch()
        sandbox.wait_for("answered", 1)
        return sandbox.board["answered"] - sandbox.board["launched"]
