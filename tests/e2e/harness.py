"""Runs bonsai as real PID 1 of fresh pid, mount and network namespaces.

A test that takes the `bonsai` fixture runs once on each backend:

    def test_a_crashed_worker_is_restarted(bonsai):
        init = bonsai.start('''
            children:
              - {name: web, command: sleep 1000}
        ''')
        first = init.wait_process("sleep 1000")
        first.signal(signal.SIGKILL)
        init.wait_process("sleep 1000", other_than=first)
        assert init.stop() == 0
        assert "web" in init.stderr

`bonsai.start` takes a tree as YAML text or a dict, or a command line as a list; its docstring has
the options. `bonsai.run` also waits for the end. Everything runs in the scratch folder
`bonsai.dir`, which any user can write to. Each start has its own loopback and /run, so fixed ports
never clash. bonsai, bonsaictl and every helpers/*.c are on the PATH inside. Whatever still runs
when the test ends is killed, and a failed test shows what each bonsai wrote.

Wait with `wait_for(condition)` or the `wait_*` methods, never with a sleep. `@pytest.mark.root`
marks a test that needs real root (other users, say); `@pytest.mark.one_backend` one that the loop
has no part in. $BONSAI_BUILD names the folder with the programs: build, build/glibc or
build/sanitize, where a sanitizer's report fails the test.
"""

import errno
import json
import os
import pty
import re
import shutil
import socket
import subprocess
import textwrap
import time
from pathlib import Path
from signal import SIGKILL, SIGTERM

import pytest

from processes import Process, processes_in, read_proc, read_status
from streams import Capture

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / os.environ.get("BONSAI_BUILD", "build")
CONF = REPOSITORY / "conf"
SANITIZED = BUILD.name == "sanitize"
IS_ROOT = os.geteuid() == 0
# Only a failing test ever waits this long.
DEADLINE = float(os.environ.get("BONSAI_TEST_DEADLINE", "60"))
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NO_PROC = "mount -t tmpfs none /proc"
# The leak checker suspends a program as it exits, and waits for ever if a CONT undoes that, such as
# the one that follows bonsai's stop signal. So a client that asks for a shutdown goes without.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"} if SANITIZED else {}

SEND_SOCKET = """import socket, sys
made = socket.socket(int(sys.argv[1]), int(sys.argv[2]))
socket.send_fds(socket.socket(fileno=0), [b"."], [made.fileno()])"""


def wait_for(condition, what=None, timeout=DEADLINE):
    """Polls until `condition()` is true, and returns that value."""
    deadline = time.monotonic() + timeout
    pause = 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)
    return value


class Bonsai:
    """Starts inits in one scratch folder, on one backend."""

    def __init__(self, folder, programs, backend):
        self.dir = folder
        self.programs = programs
        self.backend = backend
        self.inits = []

    def write(self, name, content, mode=0o644):
        """Writes text (dedented), bytes or a dict (as YAML) in the folder; returns the path."""
        if isinstance(content, dict):
            content = json.dumps(content, indent=1, default=str, ensure_ascii=False)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(mode)
        return path

    def read(self, name):
        """The text of a file in the folder; empty while there is none."""
        path = self.dir / name
        return path.read_text(errors="replace") if path.exists() else ""

    def lines(self, name):
        return self.read(name).splitlines()

    def exists(self, name):
        return (self.dir / name).exists()

    def link(self, name, program="bonsai"):
        """Gives a program another name, which is then on the PATH inside."""
        path = self.dir / ".bin" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.symlink_to(self.programs / program)
        return path

    def environment(self, changes=None):
        reports = f"log_path={self.dir}/.sanitizer"
        variables = {
            "PATH": f"{self.dir}/.bin:{self.programs}:{SYSTEM_PATH}",
            "HOME": str(self.dir),
            "BONSAI_BACKEND": self.backend,
            **({"ASAN_OPTIONS": reports, "UBSAN_OPTIONS": reports} if SANITIZED else {}),
            **(changes or {}),
        }
        return {name: str(value) for name, value in variables.items() if value is not None}

    def start(self, what, *arguments, **options):
        """Starts bonsai, and returns its Init as soon as it would notice a signal.

        what       a tree (text or dict), saved as bonsai.yaml and given with -f; or a list of
                   arguments. Further positional arguments follow either.
        env        variables to add; None as a value removes one
        name       run bonsai under this program name
        program    run this in bonsai's place, a shell for instance
        through    a command that execs bonsai: ["prlimit", "--nofile=16"]
        pid1       False runs it as an ordinary process; the namespaces then outlive it
        setup      a shell script to run in the namespaces first, to mount things
        deny       system calls that fail: a list (with EPERM), or {name: errno}
        uid        run it as this user and group (needs the root marker)
        cwd        its working folder
        stdin, stdout, stderr   a descriptor or file, in place of /dev/null and captured pipes
        terminal   True gives it a controlling pty: see Init.type; all output is then in stdout
        pass_fds   more descriptors to inherit
        settle     False returns at once, perhaps even before the exec
        """
        if isinstance(what, (str, dict)):
            what = ["-f", self.write("bonsai.yaml", what)]
        if SANITIZED and "/proc" in (options.get("setup") or "").split():
            pytest.skip("the sanitizers need /proc")
        init = Init(self)
        self.inits.append(init)
        init.launch([str(word) for word in (*what, *arguments)], **options)
        return init

    def run(self, what, *arguments, **options):
        """Like start, but waits for the end: look at .status, .stdout and .stderr."""
        init = self.start(what, *arguments, **options)
        init.wait()
        return init

    def close(self):
        for init in self.inits:
            init.close()
        texts = [path.read_text() for path in self.dir.glob(".sanitizer.*")]
        # The rest are the leak checker's notes that it could not look: at a confined process,
        # which is denied ptrace, or at one that was killed above just as it was exiting.
        reports = "".join(text for text in texts if "ERROR" in text or "runtime error" in text)
        shutil.rmtree(self.dir, ignore_errors=True)
        assert not reports, reports


class Init:
    """One running bonsai. `pid` is its pid as the tests see it, `terminal` its pty's master."""

    def __init__(self, bonsai):
        self.bonsai = bonsai
        self.launcher = self.pid = self.process = self.terminal = self.env = None
        self.report = self.out = self.err = Capture(None)

    def launch(self, arguments, *, env=None, name=None, program=None, through=(), pid1=True,
               setup=None, deny=(), uid=None, cwd=None, pass_fds=(), settle=True, **streams):
        path = program or (self.bonsai.link(name) if name else self.bonsai.programs / "bonsai")
        command = [*through, path, *arguments]
        denied = deny if isinstance(deny, dict) else dict.fromkeys(deny, errno.EPERM)
        flags = [f"-d{call}:{code}" for call, code in denied.items()]
        flags += [] if pid1 else ["-n"]
        flags += ["-t"] if streams.get("terminal") else []
        flags += ["-s", textwrap.dedent(setup)] if setup else []
        flags += [f"-u{uid}"] if uid else []
        self.env = self.bonsai.environment(env)
        self.report, report = Capture.pipe()
        given, ours = self._open_streams(**streams)
        self.launcher = subprocess.Popen(
            [self.bonsai.programs / "launch", str(report), *flags, "--", command[0], *command],
            env=self.env, cwd=cwd or self.bonsai.dir, pass_fds=[report, *pass_fds], **given)
        for descriptor in (report, *ours):
            os.close(descriptor)
        wait_for(lambda: self._reported() or self.launcher.poll() is not None, "the launcher")
        assert "pid" in self._reported(), f"could not launch: {self.stdout}{self.stderr}"
        self.pid = self._reported()["pid"]
        self.process = Process(self.pid)
        if settle and not program:
            wait_for(lambda: self._notices_signals() or not self.running, "bonsai to start")

    def _open_streams(self, stdin=subprocess.DEVNULL, stdout=None, stderr=None, terminal=False):
        ours = []
        if terminal:
            self.terminal, stdin = pty.openpty()
            self.out = Capture(self.terminal)
            ours.append(stdin)
            stdout, stderr = stdout or stdin, stderr or stdin
        if stdout is None:
            self.out, stdout = Capture.pipe()
            ours.append(stdout)
        if stderr is None:
            self.err, stderr = Capture.pipe()
            ours.append(stderr)
        return {"stdin": stdin, "stdout": stdout, "stderr": stderr}, ours

    def _reported(self):
        return {name: int(value) for name, value in map(str.split, self.report.text.splitlines())}

    def _notices_signals(self):
        blocked = int(read_status(self.pid).get("SigBlk", "0"), 16)
        return blocked >> (SIGTERM - 1) & 1

    @property
    def stdout(self):
        """All that it has written so far, as text; `out.bytes` has it undecoded."""
        return self.out.text

    @property
    def stderr(self):
        return self.err.text

    @property
    def status(self):
        """Its exit status, or minus the signal that killed it; None while it runs."""
        reported = self._reported()
        return os.waitstatus_to_exitcode(reported["status"]) if "status" in reported else None

    @property
    def running(self):
        return self.status is None

    @property
    def is_at_rest(self):
        """It waits in its loop, or has ended, so whatever woke it before has been dealt with."""
        return (re.search("poll|io_cqring|io_uring", read_proc(self.pid, "wchan")) is not None
                or not self.running)

    def signal(self, number):
        self.process.signal(number)

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def wait(self, timeout=DEADLINE):
        """Waits for bonsai to end, and returns its status."""
        wait_for(lambda: not self.running, "bonsai to exit", timeout)
        return self.status

    def stop(self, number=SIGTERM):
        self.signal(number)
        return self.wait()

    def wait_for(self, condition, what=None):
        """Like the function, but fails at once if bonsai ends first."""
        def check():
            running = self.running
            value = condition()
            assert value or running, f"bonsai ended with {self.status} before {what or condition}"
            return value
        return wait_for(check, what or condition)

    def wait_rest(self):
        wait_for(lambda: self.is_at_rest, "bonsai to rest")

    def wait_stdout(self, text, count=1):
        self.wait_for(lambda: self.stdout.count(text) >= count, f"{text!r} on stdout")

    def wait_stderr(self, text, count=1):
        self.wait_for(lambda: self.stderr.count(text) >= count, f"{text!r} on stderr")

    def wait_file(self, name, lines=0):
        """Waits until a file in the folder exists, with that many whole lines; returns them."""
        self.wait_for(
            lambda: self.bonsai.exists(name) and self.bonsai.read(name).count("\n") >= lines,
            f"{lines} lines in {name}")
        return self.bonsai.lines(name)

    def processes(self, command=""):
        """Every other process in the namespace whose command line starts with `command`."""
        return [process for process in processes_in(self.launcher.pid)
                if process.pid != self.pid and process.command.startswith(command)]

    def wait_process(self, command, other_than=None):
        return self.wait_for(
            lambda: [process for process in self.processes(command) if process != other_than],
            f"a process {command!r}")[0]

    def popen(self, *command, env=None, uid=None, **options):
        """Starts a command in bonsai's namespaces and folder, as `docker exec` would."""
        if "shutdown" in command:
            env = {**NO_LEAK_CHECK, **(env or {})}
        namespaces = f"/proc/{self.launcher.pid}/ns"
        enter = ["nsenter", f"--target={self.launcher.pid}", "--mount", "--net", "--uts",
                 f"--pid={namespaces}/pid_for_children", f"--wdns={self.bonsai.dir}"]
        enter += [] if IS_ROOT else ["--user", "--preserve-credentials"]
        enter += [f"--setuid={uid}", f"--setgid={uid}"] if uid else []
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "text": True, **options}
        return subprocess.Popen([*enter, *map(str, command)], start_new_session=True,
                                env=self.bonsai.environment(env), **options)

    def run(self, *command, input=None, check=False, **options):
        """Runs a command inside to its end, and returns a subprocess.CompletedProcess."""
        if input is not None:
            options.update(stdin=subprocess.PIPE, text=isinstance(input, str))
        child = self.popen(*command, **options)
        stdout, stderr = child.communicate(input, DEADLINE)
        assert not (check and child.returncode), f"{command}: {child.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def ctl(self, *arguments, **options):
        return self.run("bonsaictl", *arguments, **options)

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        """A new socket on bonsai's own network, for the test to connect or listen with."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self.run("/usr/bin/python3", "-Sc", SEND_SOCKET, int(family), int(kind),
                     stdin=theirs, check=True)
            made = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        made.settimeout(DEADLINE)
        return made

    def close(self):
        """Kills PID 1, which takes everything in the namespace with it."""
        if self.launcher and self.launcher.poll() is None:
            for process in processes_in(self.launcher.pid):
                if process.inner_pid == 1:
                    process.signal(SIGKILL)
            try:
                self.launcher.wait(DEADLINE)
            finally:
                self.launcher.kill()
        for capture in (self.report, self.out, self.err):
            capture.close()
