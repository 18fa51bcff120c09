"""What the tests of output share."""

import os
import pty
import select
import socket
import tty

import actors
from harness import wait_for


def job(name, script, **keys):
    """A worker that runs a shell script once."""
    return actors.job(name, script, **{"restart": "temporary", **keys})


def tree(*children, **keys):
    return actors.tree(*children, order="parallel", **keys)


def lines_of(name, text):
    """One worker's lines, out of prefixed output."""
    parts = (line.partition(" | ") for line in text.split("\n"))
    return [rest for prefix, _, rest in parts if prefix.rstrip() == name]


def counting(last):
    """What `seq LAST` prints."""
    return [str(number) for number in range(1, last + 1)]


def dropped(init, name):
    for line in init.ctl("metrics").stdout.splitlines():
        if "log_dropped_bytes_total{" in line and f'"{name}"' in line:
            return int(line.split()[-1])
    return 0


def channel(kind, folder):
    """The reading and the writing descriptor of a new pipe, fifo, socket or pty."""
    if kind == "socket":
        return [end.detach() for end in socket.socketpair()]
    if kind == "pty":
        reading, writing = pty.openpty()
        tty.setraw(writing)
        return reading, writing
    if kind == "fifo":
        os.mkfifo(folder / "fifo")
        reading = os.open(folder / "fifo", os.O_RDONLY | os.O_NONBLOCK)
        return reading, os.open(folder / "fifo", os.O_WRONLY)
    return os.pipe()


def wait_full(writing):
    wait_for(lambda: not select.select([], [writing], [], 0)[1], "the destination to fill up")
