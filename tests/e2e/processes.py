"""Looks at the processes of a namespace from outside it, through /proc."""

import os
import signal
import time
from pathlib import Path


def read_proc(pid, name):
    """A file of /proc/PID; empty once the process is gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def read_status(pid):
    fields = (line.partition(":") for line in read_proc(pid, "status").splitlines())
    return {name: value.strip() for name, _, value in fields}


def read_stat(pid):
    """The fields of /proc/PID/stat from the third on."""
    return read_proc(pid, "stat").rpartition(")")[2].split()


def start_time(pid):
    return read_stat(pid)[19:20]


def read_command(pid):
    """A parent hears of an exec before the new arguments and environment show, so this waits."""
    while True:
        command = read_proc(pid, "cmdline")
        stat = read_stat(pid)
        has_memory = stat and stat[20] != "0"
        if not has_memory or (command and stat[23] != "0"):  # where its code starts is set last
            return command.rstrip("\0").replace("\0", " ")
        time.sleep(0.001)


class Process:
    """One process, never mistaken for a later one with the same pid.

    `pid` and `parent` are as the tests see them, `inner_pid` as bonsai does.
    """

    def __init__(self, pid):
        self.pid = pid
        self.started = start_time(pid)
        self.command = read_command(pid)
        status = read_status(pid)
        self.parent = int(status.get("PPid", 0))
        self.inner_pid = int(status.get("NSpid", "0").split()[-1])

    def __eq__(self, other):
        return isinstance(other, Process) and (self.pid, self.started) == (other.pid, other.started)

    def __hash__(self):
        return self.pid

    def __repr__(self):
        return f"<{self.inner_pid} {self.state} {self.command}>"

    @property
    def exists(self):
        """True until it has been reaped."""
        return bool(self.started) and start_time(self.pid) == self.started

    @property
    def status(self):
        """/proc/PID/status as a dict, now."""
        return read_status(self.pid)

    @property
    def state(self):
        """R, S, T, Z and so on; empty once it is gone."""
        return self.status.get("State", "")[:1]

    @property
    def environment(self):
        return dict(entry.partition("=")[::2]
                    for entry in read_proc(self.pid, "environ").split("\0") if entry)

    @property
    def descriptors(self):
        """What each open descriptor refers to, by number."""
        found = {}
        for link in Path(f"/proc/{self.pid}/fd").iterdir():
            try:
                found[int(link.name)] = os.readlink(link)
            except FileNotFoundError:
                pass
        return found

    def signal(self, number):
        """Does nothing once the process is gone."""
        try:
            handle = os.pidfd_open(self.pid)
        except ProcessLookupError:
            return
        try:
            if self.exists:
                signal.pidfd_send_signal(handle, number)
        except ProcessLookupError:
            pass
        finally:
            os.close(handle)


def namespace_of(pid, kind):
    try:
        return os.readlink(f"/proc/{pid}/ns/{kind}")
    except OSError:
        return None


def processes_in(launcher):
    """The processes of the pid namespace that `launcher` made, zombies included."""
    namespace = namespace_of(launcher, "pid_for_children")
    if namespace in (None, namespace_of("self", "pid")):
        return []
    found = [Process(int(name)) for name in os.listdir("/proc")
             if name.isdigit() and namespace_of(name, "pid") == namespace]
    # If it has ended meanwhile, another test's namespace may have been given its number.
    if namespace_of(launcher, "pid_for_children") != namespace:
        return []
    return sorted((process for process in found if process.inner_pid),
                  key=lambda process: process.inner_pid)
