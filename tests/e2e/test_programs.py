"""A program that cannot run is named as the cause, by --check and at its first start."""

import pytest

from actors import tree

LINES = ["nope", "nope $HOME", "./nope --port $PORT >log", "/no/where ${HOME}"]


@pytest.mark.parametrize("line", LINES)
def test_a_missing_program_ends_the_tree_at_once(bonsai, line):
    init = bonsai.run(tree({"name": "a", "command": line}, {"name": "b", "command": "echo b ran"}))
    assert init.status == 127
    assert f"cannot run `{line}`" in init.stderr and "restarting" not in init.stderr
    assert init.stdout == ""


@pytest.mark.parametrize("line", ["echo $BONSAI_NAME", "PATH=/bin:/usr/bin echo $BONSAI_NAME",
                                  "exec 2>&1; echo $BONSAI_NAME", "ech'o' $BONSAI_NAME"])
def test_a_program_behind_a_shell_is_not_missed_wrongly(bonsai, line):
    init = bonsai.run(tree({"name": "a", "command": line, "ready": "exit"}))
    assert (init.status, init.stdout) == (0, "a | a\n")


@pytest.mark.one_backend
@pytest.mark.parametrize("keys", [{"command": "nope $HOME"}, {"stop_command": "nope"},
                                  {"ready": {"command": "nope"}}, {"health": {"command": "nope"}}])
def test_check_looks_for_every_program(bonsai, keys):
    init = bonsai.run(tree({"name": "a", "command": "true", **keys}), "--check")
    assert init.status == 2 and "`nope" in init.stderr and "was not found" in init.stderr


@pytest.mark.one_backend
def test_check_warns_of_a_missing_directory(bonsai):
    worker = {"name": "a", "command": "true", "directory": "/nope", "log": {"file": "/no/log"}}
    init = bonsai.run(tree(worker), "--check")
    assert init.status == 0 and "there is no directory /nope" in init.stderr
    assert init.stderr.count("there is no folder for /no/log") == 1


@pytest.mark.parametrize("what", [["./script"], tree({"name": "a", "command": "./script"})])
def test_a_script_with_crlf_line_ends_is_not_called_missing(bonsai, what):
    bonsai.write("script", b"#!/bin/sh\r\necho hello\r\n", mode=0o755)
    init = bonsai.run(what)
    assert init.status == 127 and "interpreter (CRLF line ends?)" in init.stderr


def test_exit_on_fatal_waits_for_the_retries_of_a_missing_program(bonsai):
    bonsai.write("s.conf", "[program:app]\ncommand=/no/where\nstartretries=1\n")
    init = bonsai.run(["-f", "s.conf", "--exit-on-fatal"])
    assert init.status == 127 and init.stderr.count("restarting") == 1
