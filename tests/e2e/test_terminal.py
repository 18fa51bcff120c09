"""Job control on a real pty, with bonsai as PID 1 and as a job of an interactive shell."""

import fcntl
import os
import signal
import struct
import termios

import pytest

from actors import actor, job, journal, tree, wait_actor, wait_entry

SHELL = ["bash", "--norc", "--noediting", "-i"]
ENV = {"TERM": "dumb", "HISTFILE": "/dev/null"}
ECHO = 'while read -r line; do echo "got $line"; done'


def in_foreground(init, process):
    try:
        return os.tcgetpgrp(init.terminal) == os.getpgid(process.pid)
    except ProcessLookupError:
        return False


def wait_foreground(init, process):
    init.wait_for(lambda: in_foreground(init, process) and process.state == "S", "the foreground")


def start_shell(bonsai):
    """An interactive shell that is not bonsai's child, to start bonsai from."""
    shell = bonsai.start(SHELL[1:], program="bash", pid1=False, terminal=True, env=ENV)
    bonsai.write("echo.sh", ECHO)
    return shell


def last_status(shell):
    count = shell.stdout.count("<status ")
    wait_foreground(shell, shell.process)
    shell.type('echo "<"status $?">"\n')
    shell.wait_for(lambda: shell.stdout.count("<status ") > count
                   and ">" in shell.stdout.rpartition("<status ")[2])
    return int(shell.stdout.rpartition("<status ")[2].partition(">")[0])


@pytest.mark.parametrize("with_tree", [False, True])
def test_a_shell_under_pid_1_has_job_control(bonsai, with_tree):
    what = (tree(actor("a")), "--", *SHELL) if with_tree else (SHELL,)
    init = bonsai.start(*what, terminal=True, env=ENV)
    shell = init.wait_process("bash")
    init.type("sleep 1000\n")
    sleeper = init.wait_process("sleep 1000")
    wait_foreground(init, sleeper)
    init.type("\x1a")
    init.wait_stdout("Stopped")
    init.type("fg\n")
    wait_foreground(init, sleeper)
    init.type("\x03")
    wait_foreground(init, shell)
    init.type("exit 7\n")
    assert init.wait() == 7
    assert "job control" not in init.stdout and "process group" not in init.stdout


def test_the_command_can_read_and_gets_no_stray_signal(bonsai):
    init = bonsai.start(["sh", "-c", f"trap 'echo stray' HUP CONT; {ECHO}"], terminal=True)
    init.type("one\n")
    init.wait_stdout("got one")
    init.type("\x04")
    assert init.wait() == 0
    assert "stray" not in init.stdout


def test_keys_and_resizing_signal_the_command_once(bonsai):
    init = bonsai.start(["actor", "main", "-v", "-i"], terminal=True)
    wait_actor(init, "main")
    init.type("\x03")
    wait_entry(init, "signal main 2")
    fcntl.ioctl(init.terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 100, 0, 0))
    wait_entry(init, f"signal main {signal.SIGWINCH}")
    init.signal(signal.SIGRTMAX)
    wait_entry(init, "signal main 64")
    assert len(journal(init)) == 4


def test_suspending_the_command_of_pid_1_does_not_freeze_the_container(bonsai):
    init = bonsai.start(["sh", "-c", ECHO], terminal=True)
    init.type("one\n")
    init.wait_stdout("got one")
    init.type("\x1a")
    init.wait_stdout("^Z")
    init.type("two\n")
    init.wait_stdout("got two")
    assert init.stop() == 143


def test_ctrl_c_during_start_up_stops_the_tree_in_order(bonsai):
    never_ready = {"name": "b", "command": "actor b -v", "ready": {"fd": 3}}
    init = bonsai.start(tree(actor("a", "-v"), never_ready, actor("c")), terminal=True)
    wait_actor(init, "b")
    init.type("\x03")
    assert init.wait() == 0
    assert journal(init)[2:] == ["signal b 15", "stop b", "signal a 15", "stop a"]


def test_workers_do_not_take_what_is_typed(bonsai):
    init = bonsai.start(tree(job("reader", "cat >stolen", ready="exit")),
                        "--", "sh", "-c", ECHO, terminal=True)
    init.type("one\n")
    init.wait_stdout("got one")
    assert bonsai.read("stolen") == ""


@pytest.mark.parametrize("options", ["", "-f tree.yaml --"])
def test_as_a_job_it_is_suspended_and_resumed_with_its_command(bonsai, options):
    bonsai.write("tree.yaml", tree(actor("a")))
    shell = start_shell(bonsai)
    shell.type(f"bonsai {options} sh echo.sh\n")
    command = shell.wait_process("sh echo.sh")
    init = shell.wait_process("bonsai")
    for count in (1, 2):
        wait_foreground(shell, command)
        shell.wait_for(lambda: init.state == "S", "bonsai to have passed on every CONT")
        shell.type("\x1a")
        shell.wait_stdout("Stopped", count)
        assert command.state == "T"
        shell.type("fg\n")
        wait_foreground(shell, command)
        shell.type(f"line {count}\n")
        shell.wait_stdout(f"got line {count}")
    shell.type("\x03")
    assert last_status(shell) == 130


def test_as_a_background_job_it_leaves_the_terminal_alone(bonsai):
    shell = start_shell(bonsai)
    shell.type("set -b; bonsai sh echo.sh &\n")
    command = shell.wait_process("sh echo.sh")
    init = shell.wait_process("bonsai")
    shell.wait_for(lambda: (command.state, init.state) == ("T", "T"))
    shell.wait_stdout("Stopped")
    assert in_foreground(shell, shell.process)
    shell.type("fg\n")
    wait_foreground(shell, command)
    shell.type("one\n\x04")
    shell.wait_stdout("got one")
    assert last_status(shell) == 0


def test_a_script_gets_its_terminal_back(bonsai):
    init = bonsai.start(["-c", f"bonsai true; bonsai ./missing; {ECHO}"], program="sh",
                        pid1=False, terminal=True)
    init.type("one\n")
    init.wait_stdout("got one")
    assert in_foreground(init, init.process)


def test_as_a_job_a_tree_stops_on_ctrl_c(bonsai):
    bonsai.write("tree.yaml", tree(actor("a", "-v")))
    shell = start_shell(bonsai)
    shell.type("bonsai -f tree.yaml\n")
    wait_entry(shell, "start a")
    shell.type("\x03")
    assert last_status(shell) == 0
    assert journal(shell) == ["start a", "signal a 15", "stop a"]
