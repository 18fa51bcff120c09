"""What the kernel or a service manager ties between bonsai and its children, unasked."""

import pytest

from actors import job, tree

TRACED = """
import ctypes, os, signal
ctypes.CDLL(None).ptrace(0, 0, 0, 0)  # PTRACE_TRACEME
os.kill(os.getpid(), signal.SIGWINCH)
os._exit(5)
"""


@pytest.mark.parametrize("in_tree", [False, True])
def test_a_child_that_asks_to_be_traced_runs_to_its_end(bonsai, in_tree):
    command = ["/usr/bin/python3", "-Sc", TRACED]
    what = tree({"name": "a", "command": command, "retries": 0}) if in_tree else command
    assert bonsai.run(what).status == 5


def test_a_pidfd_id_that_was_meant_for_bonsai_is_not_passed_on(bonsai):
    worker = job("a", "printenv", listen=8000, restart="temporary")
    init = bonsai.run(tree(worker), env={"LISTEN_PIDFDID": 7})
    assert "LISTEN_FDS=1" in init.stdout and "LISTEN_PIDFDID" not in init.stdout
