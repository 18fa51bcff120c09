"""Debian's tini, dumb-init and catatonit beside bonsai under their names: both must agree."""

import os
import re
import select
import shutil
import signal

import pytest

from harness import SYSTEM_PATH, wait_for

TOOLS = ["tini", "dumb-init", "catatonit"]
pytestmark = [
    pytest.mark.one_backend,
    pytest.mark.skipif(not all(shutil.which(tool, path=SYSTEM_PATH) for tool in TOOLS),
                       reason="needs tini, dumb-init and catatonit"),
]

# Prints each signal that it or its child gets, and ends at the last real-time one.
LISTENER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
child = os.fork()
who = "leader" if child else "member"
os.write(1, f"{who} ready\\n".encode())
while (number := signal.sigwait(signal.valid_signals() - {signal.SIGCHLD})) != 64:
    os.write(1, f"{who} {int(number)}\\n".encode())
if child:
    os.kill(child, 64)
    os.wait()
"""


def agree(bonsai, tool, observe, *arguments, **options):
    """Returns what `observe` makes of a run, which must be the same for both."""
    real = observe(bonsai.start(list(arguments), program=shutil.which(tool, path=SYSTEM_PATH),
                                **options))
    assert observe(bonsai.start(list(arguments), name=tool, **options)) == real
    return real


def result(init):
    return init.wait(), init.stdout


def where_it_printed(init):
    return init.wait(), bool(init.stdout), bool(init.stderr)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("arguments", [
    ["--", "sh", "-c", "echo out; exit 7"],
    ["--", "sh", "-c", "kill -9 $$"],
    ["no-such-program"],
    ["/etc/passwd"],
    ["/etc/passwd/below"],
    ["./no-interpreter-line"],
    ["echo", "-g", "word"],
    ["echo", "a", "--", "-g"],
    ["sh", "-c", "exit 3"],
    ["-g", "true"],
    ["-s", "-w", "true"],
    ["-c", "true"],
    ["--single-child", "--rewrite=15:3", "-r2:0", "true"],
    ["-r", "15", "true"],
    ["-r", "32:1", "true"],
    ["-r", "TERM:QUIT", "true"],
    ["-p", "SIGKILL", "true"],
    ["-p", "TERM", "true"],
    ["-e", "3", "-e", "143", "--", "sh", "-c", "kill $$"],
    ["-e", "127", "no-such-program"],
    ["-e", "256", "true"],
    ["-e"],
    ["--"],
], ids=" ".join)
def test_same_status_and_output(bonsai, tool, arguments):
    bonsai.write("no-interpreter-line", "echo ran", mode=0o755)
    agree(bonsai, tool, result, *arguments)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("flag", ["-h", "--help", "--version", "-V", "-x"])
def test_texts_go_to_the_same_stream(bonsai, tool, flag):
    agree(bonsai, tool, where_it_printed, flag)


@pytest.mark.parametrize("arguments", [["true", "--version"], ["--version", "true"]], ids=" ".join)
def test_tini_takes_version_only_alone(bonsai, arguments):
    agree(bonsai, "tini", result, *arguments)


@pytest.mark.parametrize("name", ["tini", "tini-static", "docker-init", "catatonit", "podman-init"])
def test_docker_can_parse_the_version(bonsai, name):
    assert re.fullmatch(r"tini version \d\S*\n", bonsai.run(["--version"], name=name).stdout)


@pytest.mark.parametrize("tool, flags, env, member_hears", [
    ("tini", [], {}, False),
    ("tini", ["-g"], {}, True),
    ("tini", [], {"TINI_KILL_PROCESS_GROUP": ""}, True),
    ("dumb-init", [], {}, True),
    ("dumb-init", ["-r", "15:3", "-r", "2:0"], {}, True),
    ("dumb-init", ["-c"], {}, False),
    ("dumb-init", [], {"DUMB_INIT_SETSID": "0"}, False),
    ("catatonit", [], {}, False),
    ("catatonit", ["-g"], {}, True),
])
def test_the_same_signals_reach_the_same_processes(bonsai, tool, flags, env, member_hears):
    numbers = [1, 2, 6, 10, 11, 15, 28, 30, 37]
    if tool != "dumb-init":
        numbers += [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]

    def observe(init):
        init.wait_stdout("ready", 2)
        # Pending signals are taken lowest first, so the one that ends it comes last.
        for number in [*numbers, 64]:
            init.signal(number)
        return init.wait(), sorted(init.stdout.splitlines())

    _, heard = agree(bonsai, tool, observe, *flags, "--", "python3", "-Sc", LISTENER, env=env)
    assert "leader 1" in heard and ("member 1" in heard) == member_hears


@pytest.mark.parametrize("tool, flags", [*((tool, []) for tool in TOOLS), ("dumb-init", ["-c"])])
@pytest.mark.parametrize("terminal", [False, True])
def test_the_command_is_placed_alike(bonsai, tool, flags, terminal):
    script = """import os
fields = open("/proc/self/stat").read().split()
print([int(field) == os.getpid() for field in (fields[4], fields[5], fields[7])], fields[6] != "0")
"""
    agree(bonsai, tool, result, *flags, "--", "python3", "-Sc", script, terminal=terminal)


@pytest.mark.parametrize("tool, kept", [("tini", True), ("dumb-init", True), ("catatonit", False)])
def test_the_same_descriptors_stay_open(bonsai, tool, kept):
    with open(bonsai.write("inherited", "")) as file:
        def observe(init):
            command = init.wait_process("sleep 1000")
            wait_for(lambda: (file.name in init.process.descriptors.values()) == kept, "a close")
            return command.descriptors.get(file.fileno())

        assert agree(bonsai, tool, observe, "sleep", "1000", pass_fds=[file.fileno()]) == file.name


@pytest.mark.parametrize("tool, moves", [("tini", False), ("dumb-init", True)])
def test_the_init_keeps_or_leaves_its_folder(bonsai, tool, moves):
    def observe(init):
        command = init.wait_process("sleep 1000")
        wait_for(lambda: (os.readlink(f"/proc/{init.pid}/cwd") == "/") == moves, "a move to /")
        return os.readlink(f"/proc/{command.pid}/cwd")

    assert agree(bonsai, tool, observe, "sleep", "1000") == str(bonsai.dir)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("env", [{"LISTEN_PID": 1}, {"LISTEN_PID": 77}, {"CATATONIT_LOG": "x"}])
def test_variables(bonsai, tool, env):
    agree(bonsai, tool, result, "--", "sh", "-c",
          'test "$LISTEN_PID" = $$ && echo mine || echo "$LISTEN_PID"', env=env)


@pytest.mark.parametrize("tool, flags, env", [
    ("tini", [], {}),
    ("tini", [], {"TINI_VERBOSITY": 0}),
    ("tini", ["-s"], {}),
    ("tini", [], {"TINI_SUBREAPER": 0}),
    ("dumb-init", [], {}),
    ("catatonit", [], {}),
])
def test_orphans_are_adopted_alike_when_not_pid_1(bonsai, tool, flags, env):
    def observe(init):
        init.wait_stdout("orphaned")
        adopted = init.wait_process("sleep 1001").parent == init.pid
        return adopted, init.stop(), bool(init.stderr)

    agree(bonsai, tool, observe, *flags, "--", "sh", "-c",
          "(sleep 1001 &); echo orphaned; exec sleep 1000", env=env, pid1=False)


def test_bonsai_keeps_no_descriptor_that_it_handed_over(bonsai):
    reading, writing = os.pipe()
    init = bonsai.start(["bash", "-c", f"exec sleep 1000 {writing}>&-"], pass_fds=[writing])
    os.close(writing)
    init.wait_for(lambda: select.select([reading], [], [], 0)[0], "the end of the pipe")
    os.close(reading)


def test_dumb_init_stops_with_its_command_and_ends_the_rest_of_the_group(bonsai):
    def observe(init):
        command, member = init.wait_process("sleep 1000"), init.wait_process("sleep 1001")
        init.signal(signal.SIGTSTP)
        wait_for(lambda: (init.process.state, command.state) == ("T", "T"), "both to stop")
        init.signal(signal.SIGCONT)
        wait_for(lambda: command.state == "S", "the command to go on")
        command.signal(signal.SIGKILL)
        wait_for(lambda: member.state in ("", "Z"), "the group to end")
        return init.wait()

    assert agree(bonsai, "dumb-init", observe, "sh", "-c", "sleep 1001 & exec sleep 1000",
                 pid1=False) == 137


def test_tini_dies_with_its_parent(bonsai):
    for tini in (shutil.which("tini", path=SYSTEM_PATH), bonsai.link("tini")):
        init = bonsai.start(["-c", f"{tini} -s -p SIGTERM sleep 1000 & wait"], program="/bin/sh",
                            pid1=False)
        command = init.wait_process("sleep 1000")
        init.signal(signal.SIGKILL)
        wait_for(lambda: not command.exists, "the command to end")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_pause(bonsai, number):
    def observe(init):
        wait_for(lambda: int(init.process.status["SigBlk"], 16) & 1, "it to block signals")
        init.signal(signal.SIGHUP)
        init.signal(signal.SIGQUIT)
        init.run("sh", "-c", "sleep 1000 >/dev/null 2>&1 &", check=True)
        orphan = init.wait_process("sleep 1000")
        orphan.signal(signal.SIGKILL)
        init.wait_for(lambda: not orphan.exists, "the orphan to be reaped")
        return init.stop(number)

    assert agree(bonsai, "catatonit", observe, "-P") == 0
