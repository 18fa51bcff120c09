"""What bonsai's own messages hold, and what they must not."""

import os

import pytest

from actors import await_file, job, tree
from outputs import wait_full
from probing import wait_timeout


def test_a_probe_cannot_repeat_a_variable_into_a_message(bonsai):
    init = wait_timeout(bonsai, "`ls ${SECRET}`: exited", {"env": {"SECRET": "hunter2"}},
                        ready={"command": ["ls", "${SECRET}"]})
    assert "hunter2" not in init.stderr


def test_the_causes_quote_the_last_twenty_lines(bonsai):
    init = bonsai.run(tree(job("a", "seq 100; exit 3", retries=0)))
    quoted = [line.split("| ")[1] for line in init.stderr.splitlines() if "  a | " in line]
    assert quoted == [str(number) for number in range(81, 101)]


def test_readiness_hears_its_line_while_nobody_reads_stdout(bonsai):
    reader, writer = os.pipe()
    init = bonsai.start(tree(job("flood", "yes"),
                             job("pause", await_file("go"), ready="exit"),
                             job("b", "echo up; sleep 1000", ready={"log": "up"}),
                             job("after", "echo >started; sleep 1000")), stdout=writer)
    wait_full(writer)
    bonsai.write("go", "")
    init.wait_file("started")
    os.close(reader)
    os.close(writer)
    assert init.stop() == 0


def test_pwd_follows_the_directory(bonsai):
    worker = {"name": "a", "command": ["printenv", "PWD"], "directory": "/usr", "ready": "exit"}
    assert bonsai.run(tree(worker), env={"PWD": "/elsewhere"}).stdout == "a | /usr\n"


@pytest.mark.one_backend
def test_a_null_variable_is_not_taken_for_the_word(bonsai):
    init = bonsai.run("children: [{name: a, command: 'true', env: {F: null}}]")
    assert init.status == 2 and "cannot be null" in init.stderr
