"""Runs one confined job, and reads what it saw from inside."""

from pathlib import Path

PODMAN_PROFILE = Path("/usr/share/containers/seccomp.json")


def job(command, **keys):
    worker = {"name": "job", "command": command, "ready": "exit", "log": "raw", **keys}
    return {"children": [worker]}


def output_of(bonsai, command, start=None, **keys):
    """`keys` are the worker's, and `start` holds options for bonsai.start."""
    init = bonsai.run(job(command, **keys), **(start or {}))
    assert init.status == 0
    return init.stdout


def status_of(bonsai, start=None, **keys):
    """The worker's own /proc/self/status."""
    lines = output_of(bonsai, "cat /proc/self/status", start, **keys).splitlines()
    return {name: " ".join(value.split()) for name, _, value in (x.partition(":") for x in lines)}


def capability_sets(status):
    return {name: int(status[f"Cap{name}"], 16) for name in ("Inh", "Prm", "Eff", "Bnd", "Amb")}


def every_set(value):
    return dict.fromkeys(("Inh", "Prm", "Eff", "Bnd", "Amb"), value)
