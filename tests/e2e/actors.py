"""Builds trees of helpers/actor.c, and follows the journal that they share."""

import signal

from processes import read_proc


def actor(name, flags="", **keys):
    """A worker that is ready once it has written "start NAME"."""
    return {"name": name, "command": f"actor {name} -r {flags}", "ready": {"fd": 3}, **keys}


def job(name, script, **keys):
    return {"name": name, "command": ["sh", "-c", script], **keys}


def tree(*children, **keys):
    return {**keys, "children": list(children)}


def group(name, *children, **keys):
    return tree(*children, name=name, **keys)


def starts(names):
    return [f"start {name}" for name in names.split()]


def stops(names):
    return [f"stop {name}" for name in names.split()]


def journal(init):
    return init.bonsai.lines("journal")


def wait_entry(init, entry, count=1):
    init.wait_for(lambda: journal(init).count(entry) >= count, f"{entry!r} x{count}")


def wait_actor(init, name):
    """Waits until the actor runs and bonsai has heard that it is ready."""
    found = init.wait_for(
        lambda: [process for process in init.processes("actor ")
                 if process.command.split()[1] == name
                 and read_proc(process.pid, "comm") == "acting\n"], f"actor {name}")
    init.wait_rest()
    return found[0]


def end_actor(init, name, status):
    """Makes an actor exit by itself with 0 or 1, and waits until bonsai has reaped it."""
    process = wait_actor(init, name)
    process.signal(signal.SIGUSR2 if status else signal.SIGUSR1)
    init.wait_for(lambda: not process.exists, f"{name} to be reaped")
    return process


def crash(init, name):
    return end_actor(init, name, 1)


def open_gate(init, name):
    """Lets a script go on that waits with `await_file`."""
    init.bonsai.write(name, "")


def await_file(name):
    return f"until [ -e {name} ]; do sleep 0.01; done"
