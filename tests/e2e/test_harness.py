"""The harness gives what it promises; otherwise the other tests would prove little."""

import signal

import pytest
from harness import wait_for

pytestmark = pytest.mark.one_backend


def test_the_program_is_pid_1_on_its_own_network(bonsai):
    shell = bonsai.run(["-c", "echo $$; grep -c : /proc/net/route; exit 3"], program="sh")
    assert (shell.status, shell.stdout) == (3, "1\n0\n")


def test_an_ordinary_process_leaves_its_namespace_standing(bonsai):
    shell = bonsai.run(["-c", "sleep 1000 & echo $$"], program="sh", pid1=False)
    assert shell.stdout == "2\n"
    assert shell.run("pwd").stdout == f"{bonsai.dir}\n"
    assert wait_for(lambda: shell.processes("sleep 1000"))


def test_denied_calls_fail(bonsai):
    program = bonsai.run(["new"], program="mkdir", deny=["mkdir", "mkdirat"])
    assert "Operation not permitted" in program.stderr


def test_sockets_are_made_inside(bonsai):
    init = bonsai.start(["1000"], program="sleep")
    with init.socket() as server:
        server.bind(("127.0.0.1", 80))
        server.listen()
        init.run("bash", "-c", "echo hello >/dev/tcp/127.0.0.1/80", check=True)
        with server.accept()[0] as client:
            assert client.recv(10) == b"hello\n"
    assert init.stop(signal.SIGKILL) == -signal.SIGKILL
