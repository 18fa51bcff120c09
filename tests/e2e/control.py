"""What the tests of bonsaictl share."""

import contextlib
import fcntl
import json
import os
import pty
import signal
import struct
import termios

from harness import DEADLINE, wait_for
from processes import Process, read_proc
from streams import Capture


def reachable(init):
    init.wait_for(lambda: init.ctl("health", "--live").returncode == 0, "the control socket")
    return init


def start(bonsai, tree, *arguments, **options):
    """Starts a tree and waits until it is ready."""
    init = reachable(bonsai.start(tree, *arguments, **options))
    init.ctl("wait", check=True)
    return init


def nodes(init, *name):
    return {node["name"]: node
            for node in json.loads(init.ctl("status", "--json", *name, check=True).stdout)}


def pids(init):
    return {name: node["pid"] for name, node in nodes(init).items() if node["kind"] == "worker"}


def wait_state(init, name, state):
    init.wait_for(lambda: nodes(init).get(name, {}).get("state") == state, f"{name}: {state}")


def gated(gate):
    """A worker that is ready once the file exists."""
    return {"command": "sleep 1000", "ready": {"file": gate}}


def sleeper(name, **keys):
    return {"name": name, "command": "sleep 1000", **keys}


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def finish(child):
    """Waits for a command that `popen` began."""
    stdout, stderr = child.communicate(timeout=DEADLINE)
    return child.returncode, stdout, stderr


@contextlib.contextmanager
def following(init, *arguments, **options):
    """Runs bonsaictl in the background, and gives its stdout as a Capture."""
    capture, writing = Capture.pipe()
    child = init.popen("bonsaictl", *arguments, stdout=writing, **options)
    os.close(writing)
    capture.child = child
    try:
        yield capture
    finally:
        for process in init.processes(" ".join(["bonsaictl", *arguments])):
            process.signal(signal.SIGKILL)
        finish(child)
        capture.close()


@contextlib.contextmanager
def frozen(process):
    """Suspends a command that `popen` began, and with it its parent, nsenter."""
    nsenter = Process(process.parent)
    process.signal(signal.SIGSTOP)
    wait_for(lambda: process.state == nsenter.state == "T", f"{process} to stop")
    yield
    nsenter.signal(signal.SIGCONT)  # which passes it on


def on_terminal(init, *command, columns=80, rows=24, env=None):
    """Begins a command with a terminal for its output; returns it and a Capture of the screen."""
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
    child = init.popen(*command, stdout=slave, stderr=slave, env=env)
    os.close(slave)
    return child, Capture(master)


def wait_served(init, count):
    """Until bonsai has that many clients, and has read a request from each."""
    def settled():
        # Until it rests, it may still hold the last command's connection.
        if not init.is_at_rest:
            return False
        # Only streams count: a probe's helper process has a socket of another type.
        rows = map(str.split, read_proc(init.pid, "net/unix").splitlines()[1:])
        streams = {f"socket:[{row[6]}]" for row in rows if row[4] == "0001"}
        if sum(target in streams for target in init.process.descriptors.values()) != count + 1:
            return False
        # It holds a client's pidfd from when it accepts until the request has come.
        init.wait_rest()
        details = "".join(read_proc(init.pid, f"fdinfo/{fd}") for fd in init.process.descriptors)
        return not any(f"Pid:\t{client.pid}\n" in details for client in init.processes("bonsaictl"))
    init.wait_for(settled, f"{count} clients")
